package load

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// A Target is a locked table that awaits its rows. It decides which column, of which
// type, each column of a source goes into.
type Target struct {
	table    sqldb.Table
	load     sqldb.Load
	count    int64
	existing []sqldb.Column // the table's
	declared []sqldb.Column // from the task's `columns`
	// reshapes says that the table takes the file's columns, as it keeps no old row.
	reshapes bool
	// digest, if set, sums up the rows. A target that is comparing does nothing else with them.
	digest    *sqldb.Digest
	comparing bool
	allowed   Allowed
	// guarded has the names of the existing columns that may widen, but not change their kind.
	guarded map[string]bool
}

// Writes is false for a target that only compares the rows with those of an earlier attempt.
// Its source must then change nothing.
func (t *Target) Writes() bool { return !t.comparing }

// Name is what later tasks call the table.
func (t *Target) Name() string { return t.table.Name() }

// Load writes the rows, and returns how many they were and the columns that took them.
// After an error the table is as it was, and Load may be called again.
func (t *Target) Load(ctx context.Context, columns []csvfile.Column, rows sqldb.Rows) (int64, []sqldb.Column, error) {
	into, err := t.columnsFor(columns)
	if err == nil {
		err = t.write(ctx, into, rows)
	}
	return t.count, into, err
}

func (t *Target) write(ctx context.Context, columns []sqldb.Column, rows sqldb.Rows) (err error) {
	if t.digest != nil {
		*t.digest = sqldb.Digest{} // a file may be read a second time
		t.digest.AddText(strings.ToLower(t.Name()), strings.ToLower(strings.Join(names(columns), ",")))
		rows = t.digest.Watch(rows)
	}
	if t.comparing {
		for rows.Next() {
		}
		return cmp.Or(rows.Err(), ctx.Err())
	}
	defer func() { t.adviseOnKind(err) }()
	load := t.load
	load.Columns = columns
	load.Rows, err = t.refuseEmptying(ctx, rows)
	if err != nil {
		return err
	}
	for i, j := range csvfile.MatchNames(names(t.declared), names(columns)) {
		if j < 0 && t.declared[i].Automatic {
			load.Generated = append(load.Generated, t.declared[i])
		}
	}
	if load.Merge != nil {
		load.Merge = &sqldb.Merge{OnConflict: load.Merge.OnConflict}
		for _, key := range t.load.Merge.Keys {
			i := csvfile.MatchNames([]string{key}, names(columns))[0]
			if i < 0 {
				return &csvfile.Error{Cause: fmt.Sprintf("there is no column %q, which `keys` names%s", key, tasks.SuggestOrList(key, names(columns)))}
			}
			load.Merge.Keys = append(load.Merge.Keys, columns[i].Name)
		}
	}
	t.count, err = t.table.Load(ctx, load)
	return err
}

// Columns returns those that the table has now.
func (t *Target) Columns() []sqldb.Column { return t.existing }

// keeps reports whether a column of the table keeps its very type, whatever the source holds.
func (t *Target) keeps(c sqldb.Column) bool {
	mayChange := t.allowed.ChangeColumns && c.Holds != csvfile.Text // which holds any value as it is
	return !t.reshapes || c.Pinned || c.Settled && !mayChange
}

// FixTypes gives a reader the types that are not for it to infer.
func (t *Target) FixTypes(options *csvfile.Options) {
	options.Declared = map[string]csvfile.Type{}
	options.Existing = map[string]csvfile.Type{}
	options.Widening = map[string]csvfile.Type{}
	for _, c := range t.existing {
		if t.keeps(c) {
			options.Existing[c.Name] = c.Holds
		} else if t.guarded[c.Name] {
			options.Widening[c.Name] = c.Holds
		}
	}
	for i, j := range csvfile.MatchNames(names(t.declared), names(t.existing)) {
		c := t.declared[i]
		if j >= 0 && !t.reshapes {
			c.Holds = t.existing[j].Holds // or the server would parse 03/04/2026 by its own rules
		}
		if c.Automatic { // which the file need not have
			options.Existing[c.Name] = c.Holds
		} else {
			options.Declared[c.Name] = c.Holds
		}
	}
}

// columnsFor pairs a file's columns with the table's by name, in any order and letter case.
func (t *Target) columnsFor(file []csvfile.Column) ([]sqldb.Column, error) {
	columns := make([]sqldb.Column, len(file))
	for i, c := range file {
		columns[i] = sqldb.Column{Name: c.Name, Holds: c.Type}
	}
	declared := csvfile.MatchNames(names(columns), names(t.declared))
	for i, j := range csvfile.MatchNames(names(columns), names(t.existing)) {
		c := &columns[i]
		switch {
		case j < 0 && !t.reshapes:
			return nil, &csvfile.Error{Cause: fmt.Sprintf("table %s has no column %q (see `rename`)%s",
				t.Name(), c.Name, tasks.SuggestOrList(c.Name, names(t.existing)))}
		case j < 0:
		case t.staysFor(t.existing[j], file[i]):
			*c = t.existing[j]
		default:
			c.Name = t.existing[j].Name
		}
		if d := declared[i]; d >= 0 && t.reshapes {
			name := c.Name
			*c = t.declared[d]
			c.Name = name
		}
	}
	return columns, t.refuseDrops(columns)
}

// staysFor reports whether a column of the table takes a source's values with the type that it has.
func (t *Target) staysFor(old sqldb.Column, source csvfile.Column) bool {
	switch {
	case t.keeps(old), source.Empty, widens(old.Holds, source.Type):
		return true
	case old.Holds == source.Type:
		return old.Settled // or else its size is picked afresh
	default:
		return t.guarded[old.Name] && !widens(source.Type, old.Holds)
	}
}

// widens reports whether a column of one type holds the values of another as they are,
// so that a day of whole amounts does not change the table.
func widens(column, values csvfile.Type) bool {
	return column == csvfile.Decimal && values == csvfile.Integer || column == csvfile.Timestamp && values == csvfile.Date
}

func names(columns []sqldb.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
