package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

const tableOptions = " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

var alterations = stdsql.Alterations{sqldb.DropColumn: "DROP COLUMN", sqldb.RetypeColumn: "MODIFY COLUMN", sqldb.AddColumn: "ADD COLUMN"}

func createLedger(syntax *sqltext.Syntax, ledger sqltext.Name) string {
	return "CREATE TABLE IF NOT EXISTS " + syntax.Table(ledger) + ` (
  run char(36), task varchar(512), item int, PRIMARY KEY (run, task, item),
  output longtext NOT NULL, applied_at datetime NOT NULL DEFAULT CURRENT_TIMESTAMP)` + tableOptions
}

// LedgerSQL implements [sqldb.Dialect]. It includes the right to the scratch tables through which merges and checked rows go.
func (Dialect) LedgerSQL(schema, account string) []string {
	syntax := Syntax()
	ledger := sqltext.Name{Schema: schema, Table: sqldb.LedgerTable}
	database := "*"
	if schema != "" {
		database = syntax.Quote(schema) + ".*"
	}
	return []string{
		createLedger(syntax, ledger),
		"GRANT SELECT, INSERT, UPDATE ON " + syntax.Table(ledger) + " TO " + syntax.Quote(account),
		"GRANT CREATE TEMPORARY TABLES ON " + database + " TO " + syntax.Quote(account),
	}
}

func (s *session) CreateLedger(ctx context.Context, ledger sqltext.Name) error {
	return s.Send(ctx, createLedger(s.syntax, ledger))
}

// CreateSchema looks first, since even IF NOT EXISTS commits, and needs the right to create.
func (s *session) CreateSchema(ctx context.Context, schema string) error {
	found, err := s.Ask(ctx, findSchema, sqltext.Name{Schema: schema})
	if err != nil || len(found) > 0 {
		return err
	}
	return s.Send(ctx, "CREATE DATABASE IF NOT EXISTS "+s.syntax.Quote(schema)+" CHARACTER SET utf8mb4")
}

func (s *session) CreateTable(ctx context.Context, table sqldb.NewTable) error {
	name := s.syntax.Table(table.Name)
	if table.Replaces {
		if err := s.Change(ctx, "DROP TABLE "+name); err != nil {
			return err
		}
	}
	definitions := s.withPrimaryKey(sqldb.List(table.Columns, func(c sqldb.Column) string {
		return s.syntax.Quote(c.Name) + " " + allowingNull(c).Definition()
	}))
	if err := s.Change(ctx, "CREATE TABLE "+name+" ("+definitions+")"+tableOptions+" COMMENT="+s.syntax.String(table.Stamp)); err != nil {
		return err
	}
	s.OnRollback("DROP TABLE " + name)
	return nil
}

// allowingNull spells out that a timestamp may be NULL. A server without explicit_defaults_for_timestamp would store the present time instead.
func allowingNull(c sqldb.Column) sqldb.Column {
	if strings.HasPrefix(c.Native, "timestamp") {
		c.Native += " NULL"
	}
	return c
}

func (s *session) Alter(ctx context.Context, table sqltext.Name, step sqldb.Step) error {
	step.Column = allowingNull(step.Column)
	return s.Change(ctx, "ALTER TABLE "+s.syntax.Table(table)+" "+s.Clause(alterations, step))
}

func (s *session) Index(ctx context.Context, table sqltext.Name, keys []sqldb.Column) error {
	return s.Change(ctx, "ALTER TABLE "+s.syntax.Table(table)+" ADD "+s.indexOn(keys))
}

// Reshape fills a copy of the table, since DDL commits, and then gives that the table's name. Grants and views go by the name.
func (s *session) Reshape(ctx context.Context, change sqldb.Reshape) error {
	name := change.Old.Name
	attached, err := s.Ask(ctx, findAttached, name)
	if err != nil {
		return err
	}
	if len(attached) > 0 {
		return fault.Permanent(fmt.Errorf("the columns of %s must change to %s, which this database cannot do in one step and keep %s; change them first",
			name.Table, sqldb.Definitions(s.syntax, change.New.Columns), attached[0][0]))
	}
	// The names are the table's own, so its next swap drops what a lost attempt left.
	aside := func(role string) sqltext.Name {
		return sqltext.Name{Schema: name.Schema, Table: sqldb.TemporaryPrefix + role + stdsql.Digest(name.Table)}
	}
	table := s.syntax.Table(name)
	fresh := s.syntax.Table(aside("new_"))
	old := s.syntax.Table(aside("old_"))
	dropBoth := "DROP TABLE IF EXISTS " + fresh + ", " + old
	s.OnRollback(dropBoth)
	if err := s.Change(ctx, dropBoth, "CREATE TABLE "+fresh+" LIKE "+table, s.rebuildSQL(fresh, change.Steps)); err != nil {
		return err
	}
	if err := change.Fill(ctx, sqldb.Destination{Table: aside("new_"), Columns: change.New.Columns}); err != nil {
		return err
	}
	swap := fmt.Sprintf("RENAME TABLE %[1]s TO %[2]s, %[3]s TO %[1]s", table, old, fresh)
	if err := s.Committing(ctx, func(ctx context.Context) error { return s.Send(ctx, swap) }); err != nil {
		return err
	}
	s.NoteRowsCommitted()
	return s.Send(ctx, dropBoth)
}

// rebuildSQL takes all steps at once, since each would rebuild the table. Without FORCE, dropped columns would go on taking room in a row.
func (s *session) rebuildSQL(table string, steps []sqldb.Step) string {
	clauses := make([]string, len(steps))
	for i, step := range steps {
		step.Column = allowingNull(step.Column)
		clauses[i] = s.Clause(alterations, step)
	}
	return "ALTER TABLE " + table + " " + strings.Join(clauses, ", ") + ", FORCE"
}

// ExactText is needed even under utf8mb4_bin, which overlooks trailing spaces.
func (s *session) ExactText(expression string, _ sqldb.Column) string {
	return "CAST(" + expression + " AS BINARY)"
}

func (s *session) Differs(columns []sqldb.Column) string {
	return stdsql.Differs(s.syntax, columns, s.ExactText)
}

func (s *session) UpdateMatches(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	assignments := sqldb.List(columns, func(c sqldb.Column) string { return fmt.Sprintf("t.%[1]s = n.%[1]s", s.syntax.Quote(c.Name)) })
	return s.Exec(ctx, sqltext.Own(fmt.Sprintf("UPDATE %s AS t JOIN %s AS n ON %s SET %s", s.syntax.Table(join.Table), s.syntax.Table(join.Staged), join.On, assignments)))
}

func (s *session) InsertUnmatched(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	deleteMatches := fmt.Sprintf("DELETE n FROM %s AS n JOIN %s AS t ON %s", s.syntax.Table(join.Staged), s.syntax.Table(join.Table), join.On)
	if err := s.Change(ctx, deleteMatches); err != nil {
		return 0, err
	}
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(s.syntax, join.Table, columns, join.Staged)))
}
