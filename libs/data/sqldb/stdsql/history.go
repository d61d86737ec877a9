package stdsql

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// These databases do not say who wrote a row. So a table's history is judged by its rows' number and content.

var signatureParts = regexp.MustCompile(` by task (\w+) with (\d+) rows`)

func writerKey(writer record.TaskID) string {
	return Digest(fmt.Sprint(writer.Run, writer.Item, " ", writer.Task))
}

// Signature implements [sqldb.History]. It needs no escaping.
func (c *Catalog) Signature(writer record.TaskID, count int64) string {
	return fmt.Sprintf(" by task %s with %d rows", writerKey(writer), count)
}

// Restamp implements [sqldb.History].
func (c *Catalog) Restamp(context.Context, *sqldb.TableInfo, record.TaskID, string) (bool, error) {
	return false, nil
}

// HoldsOnlyRowsOf implements [sqldb.History]. The table is empty if the attempt was lost after DDL had committed.
func (c *Catalog) HoldsOnlyRowsOf(ctx context.Context, table *sqldb.TableInfo, writer record.TaskID) (bool, error) {
	signature := signatureParts.FindStringSubmatch(table.Comment)
	if signature == nil || signature[1] != writerKey(writer) {
		return false, nil
	}
	count, err := c.conn.Value(ctx, "SELECT COUNT(*) FROM "+c.syntax().Table(table.Name))
	return count == signature[2] || count == "0", err
}

// MayRead implements [sqldb.History].
func (c *Catalog) MayRead(query *sqltext.Statement, table *sqldb.TableInfo) bool {
	return c.reads(query.SQL, "", table)
}

// HasRead implements [sqldb.History].
func (c *Catalog) HasRead(context.Context, *sqldb.TableInfo) (bool, error) { return true, nil }

// Mark implements [sqldb.History]. It may be committed ahead of the rows, since it counts only while the table matches it.
func (c *Catalog) Mark(ctx context.Context, filled sqldb.Destination, _ int64) (string, error) {
	selection := "*"
	if filled.Final != nil {
		selection = sqldb.NameList(c.syntax(), filled.Final)
	}
	_, mark, err := c.fingerprint(ctx, selection, filled.Table)
	return mark, err
}

// StillHolds implements [sqldb.History].
func (c *Catalog) StillHolds(ctx context.Context, table *sqldb.TableInfo, entry sqldb.LedgerRow) (int64, bool, error) {
	count, mark, err := c.fingerprint(ctx, "*", table.Name)
	return count, err == nil && mark == entry.Output, err
}

// fingerprint sums up a table's rows, in whatever order they come. It is stored in ledgers, so it must never change.
func (c *Catalog) fingerprint(ctx context.Context, selection string, table sqltext.Name) (count int64, mark string, _ error) {
	var sum uint64
	var row []byte
	err := c.conn.query(ctx, "SELECT "+selection+" FROM "+c.syntax().Table(table), func(r *result) error {
		for ; r.Next(); count++ {
			row = row[:0]
			for _, value := range r.Values() {
				row = strconv.AppendBool(row, value == nil)
				row = binary.AppendUvarint(row, uint64(len(value)))
				row = append(row, value...)
			}
			hash := sha256.Sum256(row)
			sum += binary.BigEndian.Uint64(hash[:])
		}
		return nil
	})
	return count, strconv.Quote(fmt.Sprintf("%d rows, %016x", count, sum)), err
}
