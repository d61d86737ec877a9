package irissql

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
)

// sparePrefix starts the name of a column that has been added for new rows, and not yet renamed.
const sparePrefix = "sluice_new_"

func isSpare(c sqldb.Column) bool { return strings.HasPrefix(c.Name, sparePrefix) }

// A finish is the DDL that is left once a table's new rows are committed. It is entered in the
// ledger with those rows, so that the table's next writer runs it if this one is lost.
type finish struct {
	Drop []string
	// Rename has pairs of a spare name and the name that it is to take.
	Rename [][2]string
}

// Reshape gives each new or changed column a spare one beside it, so that the old rows are whole until the commit.
func (s *session) Reshape(ctx context.Context, change sqldb.Reshape) error {
	table := change.Old.Name
	if err := refusePinnedDrops(change); err != nil {
		return err
	}
	var entry *tables.Entry
	if slices.ContainsFunc(change.Steps, func(step sqldb.Step) bool { return step.Action == sqldb.AddColumn }) {
		var err error
		entry, err = s.claimFinish(ctx, table)
		if err != nil {
			return err
		}
	}
	into, left, err := s.addSpares(ctx, change)
	if err != nil {
		return err
	}
	if err := s.Change(ctx, "DELETE FROM "+syntax.Table(table)); err != nil {
		return err
	}
	if err := change.Fill(ctx, into); err != nil || left.Drop == nil && left.Rename == nil {
		return err
	}
	if entry != nil {
		document, _ := json.Marshal(left) // strings always encode
		if err := entry.Record(ctx, string(document)); err != nil {
			return err
		}
	}
	if err := s.Commit(ctx); err != nil {
		return err
	}
	s.NoteRowsCommitted()
	return s.finishReshape(ctx, table, left)
}

// refusePinnedDrops fails now, since the server would refuse only after the new rows have been committed.
func refusePinnedDrops(change sqldb.Reshape) error {
	for _, step := range change.Steps {
		if step.Action == sqldb.DropColumn && step.Column.Pinned {
			return fault.Permanent(fmt.Errorf("the new rows of %s lack the column %q, which a key, an index or a constraint uses; drop or change that first",
				change.Old.Name.Table, step.Column.Name))
		}
	}
	return nil
}

// addSpares takes the steps that lose nothing of the old rows. It returns where the new rows go, and what is left to do.
func (s *session) addSpares(ctx context.Context, change sqldb.Reshape) (into sqldb.Destination, left finish, _ error) {
	table := change.Old.Name
	into = sqldb.Destination{Table: table, Columns: slices.Clone(change.New.Columns), Final: slices.Clone(change.Old.Columns)}
	unique := strings.ToLower(rand.Text()[:8])
	for _, step := range change.Steps {
		column := step.Column
		switch step.Action {
		case sqldb.DropColumn:
			left.Drop = append(left.Drop, column.Name)
			into.Final = slices.DeleteFunc(into.Final, func(c sqldb.Column) bool { return c.Name == column.Name })
		case sqldb.RetypeColumn:
			if err := s.Alter(ctx, table, step); err != nil {
				return into, left, err
			}
		case sqldb.AddColumn:
			i := sqldb.Index(syntax, change.New.Columns, column.Name)
			column.Name = fmt.Sprint(sparePrefix, i, "_", unique)
			if err := s.define(ctx, s.alterSQL(table, sqldb.AddColumn, column)); err != nil {
				return into, left, err
			}
			s.OnRollback(s.alterSQL(table, sqldb.DropColumn, column))
			left.Rename = append(left.Rename, [2]string{column.Name, step.Column.Name})
			into.Columns[i] = column
			into.Final = append(into.Final, column)
		}
	}
	return into, left, nil
}

func (s *session) claimFinish(ctx context.Context, table sqltext.Name) (*tables.Entry, error) {
	return tables.Claim(ctx, s, table.Schema, record.TaskID{Task: "columns of " + stdsql.Digest(strings.ToLower(table.Table))})
}

func (s *session) finishReshape(ctx context.Context, table sqltext.Name, left finish) error {
	alter := "ALTER TABLE " + syntax.Table(table)
	var statements []string
	for _, name := range left.Drop {
		statements = append(statements, alter+" DROP COLUMN "+syntax.Quote(name))
	}
	for _, names := range left.Rename {
		statements = append(statements, alter+" ALTER COLUMN "+syntax.Quote(names[0])+" RENAME "+syntax.Quote(names[1]))
	}
	return s.define(ctx, statements...)
}

// resumeReshape finishes what a lost writer left: forwards if its rows were committed, and otherwise back.
func (s *session) resumeReshape(ctx context.Context, table *sqldb.TableInfo) error {
	entry, err := s.claimFinish(ctx, table.Name)
	if err != nil {
		return err
	}
	isGone := func(name string) bool { return sqldb.Index(syntax, table.Columns, name) < 0 }
	var noted, left finish
	_ = json.Unmarshal([]byte(entry.Earlier), &noted) // there may be none
	left.Rename = slices.DeleteFunc(slices.Clone(noted.Rename), func(names [2]string) bool { return isGone(names[0]) })
	switch len(left.Rename) {
	case 0: // the entry is about an earlier change
		left.Drop = sqldb.Names(slices.DeleteFunc(slices.Clone(table.Columns), func(c sqldb.Column) bool { return !isSpare(c) }))
	case len(noted.Rename): // otherwise the drops, which come first, are done
		left.Drop = slices.DeleteFunc(noted.Drop, isGone)
	}
	s.Log().Printf("Tidying the columns of %s, which an earlier attempt was changing.", table.Name.Table)
	return s.finishReshape(ctx, table.Name, left)
}
