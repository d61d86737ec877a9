package sqlite

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

var alterations = stdsql.Alterations{sqldb.DropColumn: "DROP COLUMN", sqldb.AddColumn: "ADD COLUMN"}

const createLedger = "CREATE TABLE " + sqldb.LedgerTable + ` (run TEXT, task TEXT, item INTEGER, output TEXT NOT NULL,
  applied_at TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (run, task, item))`

// LedgerSQL implements [sqldb.Dialect].
func (Dialect) LedgerSQL(_, _ string) []string { return []string{createLedger} }

func (s *session) CreateLedger(ctx context.Context, _ sqltext.Name) error {
	return s.Change(ctx, createLedger)
}

func (s *session) CreateSchema(context.Context, string) error { return nil }

// CreateTable puts the stamp in a comment, which SQLite keeps with the statement.
func (s *session) CreateTable(ctx context.Context, table sqldb.NewTable) error {
	name := syntax.Table(table.Name)
	create := "CREATE TABLE " + name + " /* " + table.Stamp + " */ (" + sqldb.Definitions(syntax, table.Columns) + ")"
	if table.Replaces {
		return s.Change(ctx, "DROP TABLE "+name, create)
	}
	return s.Change(ctx, create)
}

// Alter only adds columns, as CanRetype says.
func (s *session) Alter(ctx context.Context, table sqltext.Name, step sqldb.Step) error {
	return s.Change(ctx, "ALTER TABLE "+syntax.Table(table)+" "+s.Clause(alterations, step))
}

func (s *session) Index(ctx context.Context, table sqltext.Name, keys []sqldb.Column) error {
	return s.Change(ctx, stdsql.IndexSQL(syntax, sqltext.Name{Table: table.Table}, keys))
}

// Reshape makes a table of Sluice's own anew if that loses nothing, since each ALTER TABLE parses the whole schema again.
func (s *session) Reshape(ctx context.Context, change sqldb.Reshape) error {
	attached, err := s.Ask(ctx, findAttached, change.Old.Name)
	if err != nil {
		return err
	}
	isReliedOn := slices.ContainsFunc(change.Old.Columns, func(c sqldb.Column) bool { return c.Pinned || c.Automatic })
	if isReliedOn || len(attached) > 0 || !change.Old.IsStamped() {
		return s.ReshapeInPlace(ctx, alterations, change)
	}
	if err := s.CreateTable(ctx, change.New); err != nil {
		return err
	}
	return change.Fill(ctx, sqldb.Destination{Table: change.New.Name, Columns: change.New.Columns})
}

// ExactText is needed only where a column has a collation, such as NOCASE.
func (s *session) ExactText(expression string, _ sqldb.Column) string {
	return expression + " COLLATE BINARY"
}

func (s *session) Differs(columns []sqldb.Column) string {
	return stdsql.Differs(syntax, columns, s.ExactText)
}

func (s *session) UpdateMatches(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	assignments := sqldb.List(columns, func(c sqldb.Column) string { return fmt.Sprintf("%[1]s = n.%[1]s", syntax.Quote(c.Name)) })
	return s.Exec(ctx, sqltext.Own(fmt.Sprintf("UPDATE %s AS t SET %s FROM %s AS n WHERE %s", syntax.Table(join.Table), assignments, syntax.Table(join.Staged), join.On)))
}

func (s *session) InsertUnmatched(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	deleteMatches := fmt.Sprintf("DELETE FROM %[1]s WHERE _rowid_ IN (SELECT n._rowid_ FROM %[1]s AS n JOIN %[2]s AS t ON %[3]s)",
		syntax.Table(join.Staged), syntax.Table(join.Table), join.On)
	if err := s.Change(ctx, deleteMatches); err != nil {
		return 0, err
	}
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(syntax, join.Table, columns, join.Staged)))
}
