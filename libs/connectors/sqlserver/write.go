package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

var alterations = stdsql.Alterations{sqldb.DropColumn: "DROP COLUMN", sqldb.RetypeColumn: "ALTER COLUMN", sqldb.AddColumn: "ADD"}

func createLedger(ledger sqltext.Name) string {
	return "CREATE TABLE " + syntax.Table(ledger) + ` (
  run char(36) NOT NULL, task nvarchar(400) COLLATE Latin1_General_BIN2 NOT NULL, item int NOT NULL,
  output nvarchar(max) NOT NULL, applied_at datetime2 NOT NULL DEFAULT SYSUTCDATETIME(), PRIMARY KEY (run, task, item))`
}

// LedgerSQL implements [sqldb.Dialect].
func (Dialect) LedgerSQL(schema, account string) []string {
	ledger := sqltext.Name{Schema: schema, Table: sqldb.LedgerTable}
	return []string{createLedger(ledger), "GRANT SELECT, INSERT, UPDATE ON " + syntax.Table(ledger) + " TO " + syntax.Quote(account)}
}

func (s *session) CreateLedger(ctx context.Context, ledger sqltext.Name) error {
	return s.createShared(ctx, ledger, catalogSQL.FindTable, createLedger(ledger))
}

func (s *session) CreateSchema(ctx context.Context, schema string) error {
	name := sqltext.Name{Schema: schema}
	found, err := s.Ask(ctx, findSchema, name)
	if err != nil || len(found) > 0 {
		return err
	}
	return s.createShared(ctx, name, findSchema, "CREATE SCHEMA "+syntax.Quote(schema))
}

// createShared creates an object under a lock, since the error of a session that came second would end its transaction.
func (s *session) createShared(ctx context.Context, name sqltext.Name, find, create string) error {
	if err := s.Lock(ctx, create, name); err != nil {
		return err
	}
	found, err := s.Ask(ctx, find, name)
	if err != nil || len(found) > 0 {
		return err
	}
	return s.Change(ctx, create)
}

func (s *session) CreateTable(ctx context.Context, table sqldb.NewTable) error {
	name := syntax.Table(table.Name)
	create := fmt.Sprintf("CREATE TABLE %s (%s); EXEC sys.sp_addextendedproperty N'Sluice', %s, 'SCHEMA', %s, 'TABLE', %s",
		name, sqldb.Definitions(syntax, table.Columns), syntax.String(table.Stamp), syntax.String(table.Name.Schema), syntax.String(table.Name.Table))
	if table.Replaces {
		return s.Change(ctx, "DROP TABLE "+name, create)
	}
	return s.Change(ctx, create)
}

func (s *session) Alter(ctx context.Context, table sqltext.Name, step sqldb.Step) error {
	return s.Change(ctx, "ALTER TABLE "+syntax.Table(table)+" "+s.Clause(alterations, step))
}

func (s *session) Index(ctx context.Context, table sqltext.Name, keys []sqldb.Column) error {
	if slices.ContainsFunc(keys, func(key sqldb.Column) bool { return strings.HasSuffix(key.Native, "(max)") }) {
		return nil // which no index takes
	}
	return s.Change(ctx, stdsql.IndexSQL(syntax, table, keys))
}

func (s *session) Reshape(ctx context.Context, change sqldb.Reshape) error {
	return s.ReshapeInPlace(ctx, alterations, change)
}

// ExactText is needed under every collation, as they all overlook trailing spaces.
func (s *session) ExactText(expression string, _ sqldb.Column) string {
	return "CAST(" + expression + " AS varbinary(max))"
}

func (s *session) Differs(columns []sqldb.Column) string {
	return stdsql.Differs(syntax, columns, s.ExactText)
}

func (s *session) UpdateMatches(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	assignments := sqldb.List(columns, func(c sqldb.Column) string { return fmt.Sprintf("%[1]s = n.%[1]s", syntax.Quote(c.Name)) })
	return s.Exec(ctx, sqltext.Own(fmt.Sprintf("UPDATE t SET %s FROM %s AS t JOIN %s AS n ON %s", assignments, syntax.Table(join.Table), syntax.Table(join.Staged), join.On)))
}

func (s *session) InsertUnmatched(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	deleteMatches := fmt.Sprintf("DELETE n FROM %s AS n JOIN %s AS t ON %s", syntax.Table(join.Staged), syntax.Table(join.Table), join.On)
	if err := s.Change(ctx, deleteMatches); err != nil {
		return 0, err
	}
	return s.CopyRows(ctx, join.Table, columns, join.Staged)
}
