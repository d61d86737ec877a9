package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// ledgerTable records the work that must not be done twice.
const ledgerTable = "sluice_ledger"

const atKey = " WHERE run = $1 AND task = $2 AND item = $3"

func ledgerKey(task record.TaskID) []string {
	return []string{task.Run.String(), task.Task, strconv.Itoa(task.Item)}
}

func (s *session) Claim(ctx context.Context, task record.TaskID) (sqldb.Claim, error) {
	ledger, err := s.locate(ctx, sqltext.Name{Table: ledgerTable})
	if err != nil {
		return sqldb.Claim{}, err
	}
	return s.claim(ctx, ledger, task)
}

func (t *table) Claim(ctx context.Context) (sqldb.Claim, error) {
	return t.claim(ctx, t.ledger(), t.writer)
}

func (t *table) ledger() sqltext.Name { return sqltext.Name{Schema: t.name.Schema, Table: ledgerTable} }

func (s *session) claim(ctx context.Context, ledger sqltext.Name, task record.TaskID) (sqldb.Claim, error) {
	if err := s.ensureLedger(ctx, ledger); err != nil {
		return sqldb.Claim{}, fmt.Errorf("create the ledger %s, which keeps a retry from writing twice: %w", ledger, err)
	}
	claim := sqldb.Claim{Record: func(ctx context.Context, output json.RawMessage) error {
		_, err := s.exec(ctx, "UPDATE "+syntax.Table(ledger)+" SET output = $4"+atKey, append(ledgerKey(task), string(output))...)
		return err
	}}
	inserted, err := s.exec(ctx, "INSERT INTO "+syntax.Table(ledger)+" (run, task, item) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", ledgerKey(task)...)
	if err != nil || inserted == 1 {
		return claim, err
	}
	rows, err := s.lookUp(ctx, "SELECT output FROM "+syntax.Table(ledger)+atKey, ledgerKey(task)...)
	if err != nil {
		return claim, err
	} else if len(rows) == 0 {
		return claim, fmt.Errorf("the task's row was removed from %s while it ran", ledger)
	}
	claim.Earlier = json.RawMessage(rows[0][0])
	return claim, nil
}

func (s *session) ensureLedger(ctx context.Context, ledger sqltext.Name) error {
	if kind, _, err := s.relationKind(ctx, ledger); err != nil || kind != "" {
		return err
	}
	return s.createUnlessBeaten(ctx, "CREATE TABLE "+syntax.Table(ledger)+` (
		run text, task text, item integer, PRIMARY KEY (run, task, item),
		output text NOT NULL DEFAULT 'null', applied_at timestamptz NOT NULL DEFAULT now())`)
}

// standingResult returns the row count that the writer left in the ledger, if the table
// still holds rows of the transaction that did so. A rerun that has loaded the table
// afresh leaves none, and the work is then due again.
func (t *table) standingResult(ctx context.Context) (count int64, stands bool, err error) {
	readable, err := t.finds(ctx, `
		SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1 AND c.relname = $2 AND pg_catalog.has_table_privilege(c.oid, 'SELECT')`, t.name.Schema, ledgerTable)
	if err != nil || !readable {
		return 0, false, err
	}
	entry, err := t.lookUp(ctx, "SELECT output, xmin FROM "+syntax.Table(t.ledger())+atKey, ledgerKey(t.writer)...)
	if err != nil || len(entry) == 0 {
		return 0, false, err
	}
	count, _ = strconv.ParseInt(entry[0][0], 10, 64)
	if count == 0 {
		filled, err := t.finds(ctx, "SELECT FROM "+syntax.Table(t.name))
		return 0, !filled, err
	}
	stands, err = t.finds(ctx, "SELECT FROM "+syntax.Table(t.name)+" WHERE xmin = $1::xid", entry[0][1])
	return count, stands, err
}
