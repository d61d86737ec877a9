package irissql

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

func (s *session) alterSQL(table sqltext.Name, action sqldb.Action, column sqldb.Column) string {
	return "ALTER TABLE " + syntax.Table(table) + " " + s.Clause(alterations, sqldb.Step{Action: action, Column: column})
}

func createLedger(ledger sqltext.Name) string {
	return "CREATE TABLE " + syntax.Table(ledger) + ` (
  run VARCHAR(36) NOT NULL, task VARCHAR(400) COLLATE %EXACT NOT NULL, item INTEGER NOT NULL,
  "output" VARCHAR(3600000) NOT NULL, applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (run, task, item))`
}

// LedgerSQL implements [sqldb.Dialect]. It includes the tables by which writers take turns.
func (*Dialect) LedgerSQL(schema, account string) []string {
	ledger := sqltext.Name{Schema: schema, Table: sqldb.LedgerTable}
	statements := []string{createLedger(ledger), "GRANT SELECT, INSERT, UPDATE ON " + syntax.Table(ledger) + " TO " + syntax.Quote(account)}
	for digit := range 16 {
		l := lockTable(fmt.Sprintf("Sluice.Lock_%x", digit))
		statements = append(statements, l.create(), "GRANT UPDATE ON "+string(l)+" TO "+syntax.Quote(account))
	}
	return statements
}

func (s *session) CreateLedger(ctx context.Context, ledger sqltext.Name) error {
	err := s.define(ctx, createLedger(ledger))
	if err == nil {
		return nil
	}
	if exists, _ := s.Exists(ctx, ledger); exists {
		return nil
	}
	return err
}

// CreateSchema has nothing to do, since a schema comes with its first table.
func (s *session) CreateSchema(context.Context, string) error { return nil }

func (s *session) CreateTable(ctx context.Context, table sqldb.NewTable) error {
	drop := "DROP TABLE " + syntax.Table(table.Name)
	statements := []string{createSQL(table)}
	if table.Replaces {
		statements = slices.Insert(statements, 0, drop)
	}
	if err := s.define(ctx, statements...); err != nil {
		return fmt.Errorf("create %s: %w", table.Name.Table, err)
	}
	s.OnRollback(drop)
	return nil
}

// createSQL puts generated keys first, and other generated columns last. As in an ORM's model, a key
// that is one integer counts by itself, unless the rows give it.
func createSQL(table sqldb.NewTable) string {
	var first, last []sqldb.Column
	for _, c := range table.Generated {
		if c.Key || strings.HasPrefix(c.Constraints, identity) {
			first = append(first, c)
		} else {
			last = append(last, c)
		}
	}
	all := slices.Concat(first, table.Columns, last)
	keys := slices.DeleteFunc(slices.Clone(all), func(c sqldb.Column) bool { return !c.Key })
	elements := []string{"%DESCRIPTION " + syntax.String(table.Stamp)}
	options := ""
	for i, c := range all {
		isLoneIntegerKey := c.Key && len(keys) == 1 && c.Constraints == "" && isInteger(c.Native)
		getsNoValues := i < len(first) || table.Count == 0
		if isLoneIntegerKey && getsNoValues {
			c.Constraints = identity
		}
		if strings.HasPrefix(c.Constraints, identity) {
			options = " WITH %CLASSPARAMETER ALLOWIDENTITYINSERT = 1"
		}
		elements = append(elements, strings.TrimSpace(syntax.Quote(c.Name)+" "+c.Native+" "+c.Constraints))
	}
	if len(keys) > 0 {
		elements = append(elements, "PRIMARY KEY ("+sqldb.NameList(syntax, keys)+")")
	}
	return "CREATE TABLE " + syntax.Table(table.Name) + " (" + strings.Join(elements, ", ") + ")" + options
}

func (s *session) Alter(ctx context.Context, table sqltext.Name, step sqldb.Step) error {
	return s.define(ctx, s.alterSQL(table, step.Action, step.Column))
}

func (s *session) Index(ctx context.Context, table sqltext.Name, keys []sqldb.Column) error {
	return s.define(ctx, stdsql.IndexSQL(syntax, table, keys))
}

// StageForMerge makes an ordinary table. Its name is the target's own, so the next merge drops what a lost attempt left.
func (s *session) StageForMerge(ctx context.Context, staging sqldb.Staging, batch sqldb.Batch) (sqltext.Name, error) {
	table := staging.Table
	staged := sqltext.Name{Schema: table.Schema, Table: sqldb.TemporaryPrefix + staging.Role + "_" + stdsql.Digest(strings.ToLower(table.Table))}
	drop := "DROP TABLE IF EXISTS " + syntax.Table(staged)
	s.Afterwards(drop)
	plain := make([]sqldb.Column, len(staging.Columns))
	for i, c := range staging.Columns {
		plain[i] = sqldb.Column{Target: c.Target}
	}
	statements := []string{drop, createSQL(sqldb.NewTable{Name: staged, Columns: plain, Stamp: "Rows that Sluice is merging"})}
	if len(staging.Keys) > 0 {
		statements = append(statements, stdsql.IndexSQL(syntax, staged, staging.Keys))
	}
	if err := s.define(ctx, statements...); err != nil {
		return staged, err
	}
	return staged, batch.InsertInto(ctx, staged, staging.Columns)
}

// ExactText is needed since IRIS compares text without its letter case and trailing spaces.
func (s *session) ExactText(expression string, _ sqldb.Column) string {
	return "%EXACT(" + expression + ")"
}

func (s *session) Differs(columns []sqldb.Column) string {
	return stdsql.Differs(syntax, columns, s.ExactText)
}

func (s *session) UpdateMatches(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	assignments := sqldb.List(columns, func(c sqldb.Column) string { return fmt.Sprintf("t.%[1]s = n.%[1]s", syntax.Quote(c.Name)) })
	return s.Exec(ctx, sqltext.Own(fmt.Sprintf("UPDATE %s AS t SET %s FROM %s AS n WHERE %s", syntax.Table(join.Table), assignments, syntax.Table(join.Staged), join.On)))
}

func (s *session) InsertUnmatched(ctx context.Context, join sqldb.Join, columns []sqldb.Column) (int64, error) {
	deleteMatches := fmt.Sprintf("DELETE FROM %[1]s WHERE %%ID IN (SELECT n.%%ID FROM %[1]s AS n JOIN %[2]s AS t ON %[3]s)",
		syntax.Table(join.Staged), syntax.Table(join.Table), join.On)
	if err := s.Change(ctx, deleteMatches); err != nil {
		return 0, err
	}
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(syntax, join.Table, columns, join.Staged)))
}
