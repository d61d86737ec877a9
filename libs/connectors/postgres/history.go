package postgres

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Each row has the id of the transaction that wrote it, as xmin. So do a table's comment, and a row of the ledger.

func (s *session) Signature(writer record.TaskID, _ int64) string {
	return fmt.Sprintf(" in run %s, task %s", writer.Run, writer.Label())
}

func (s *session) stamp(ctx context.Context, table sqltext.Name, stamp string) error {
	return s.send(ctx, "COMMENT ON TABLE "+syntax.Table(table)+" IS "+syntax.String(stamp))
}

func (s *session) isStampedBy(table *sqldb.TableInfo, writer record.TaskID) bool {
	return strings.HasSuffix(table.Comment, s.Signature(writer, 0))
}

func (s *session) Restamp(ctx context.Context, table *sqldb.TableInfo, writer record.TaskID, stamp string) (bool, error) {
	if !s.isStampedBy(table, writer) {
		return true, nil
	}
	return true, s.stamp(ctx, table.Name, stamp)
}

func (s *session) HoldsOnlyRowsOf(ctx context.Context, table *sqldb.TableInfo, writer record.TaskID) (bool, error) {
	if !s.isStampedBy(table, writer) {
		return false, nil
	}
	name := syntax.Table(table.Name)
	hasOthers, err := s.finds(ctx, "SELECT FROM "+name+` WHERE NOT xmin = (
		SELECT xmin FROM pg_catalog.pg_description WHERE objoid = $1::regclass AND classoid = 'pg_catalog.pg_class'::regclass AND objsubid = 0)`, name)
	return !hasOthers, err
}

// MayRead is true of any query, which could reach the table by whatever view or function.
func (s *session) MayRead(*sqltext.Statement, *sqldb.TableInfo) bool { return true }

func (s *session) HasRead(ctx context.Context, table *sqldb.TableInfo) (bool, error) {
	return s.finds(ctx, `
		SELECT FROM pg_catalog.pg_locks
		WHERE pid = pg_catalog.pg_backend_pid() AND relation = $1::regclass AND mode = 'AccessShareLock'`, syntax.Table(table.Name))
}

func (s *session) Mark(_ context.Context, _ sqldb.Destination, count int64) (string, error) {
	return strconv.FormatInt(count, 10), nil
}

// StillHolds looks for a row of the transaction that wrote the entry.
func (s *session) StillHolds(ctx context.Context, table *sqldb.TableInfo, entry sqldb.LedgerRow) (int64, bool, error) {
	count, _ := strconv.ParseInt(entry.Output, 10, 64)
	if count == 0 {
		filled, err := s.finds(ctx, "SELECT FROM "+syntax.Table(table.Name))
		return 0, !filled, err
	}
	holds, err := s.finds(ctx, "SELECT FROM "+syntax.Table(table.Name)+" WHERE xmin = (SELECT xmin FROM "+entry.From+")")
	return count, holds, err
}
