package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

const renameHint = "give the column another name with `rename`"

// Load copies straight into the table: until the commit, readers see only the old rows.
func (t *table) Load(ctx context.Context, load sqldb.Load) (count int64, err error) {
	where, _ := load.Where.(*sqltext.Statement)
	err = t.undoable(ctx, func() error {
		columns, err := t.prepare(ctx, load, where)
		if err != nil {
			return err
		}
		if load.Merge != nil {
			count, err = t.merge(ctx, columns, load.Rows, load.Merge)
			return err
		}
		count, err = t.copyIn(ctx, t.name, columns, load.Rows)
		if err != nil || where == nil {
			return err
		}
		meeting, err := t.run(ctx, where.Within("SELECT FROM "+syntax.Table(t.name)+" WHERE (", ")"), nil)
		return cmp.Or(err, sqldb.CheckAllMeet(meeting, count))
	})
	return count, err
}

// prepare readies the table for the rows, and returns the columns that they go into.
func (t *table) prepare(ctx context.Context, load sqldb.Load, where *sqltext.Statement) ([]column, error) {
	want := make([]column, len(load.Columns))
	for i, c := range load.Columns {
		if err := syntax.CheckName(c.Name); err != nil {
			return nil, fault.Permanent(fmt.Errorf("%w; %s", err, renameHint))
		}
		want[i].Column = c
		if c.Type == "" {
			want[i].Type = fileTypes[c.Holds]
		}
	}
	var err error
	switch {
	case !t.exists:
		err = t.create(ctx, want)
	case load.Replace:
		err = t.empty(ctx, want)
	case where != nil:
		err = t.deleteRows(ctx, where)
	}
	if hasCode(err, duplicateColumn) { // such as xmin, which every table has
		return nil, fault.Permanent(fmt.Errorf("%w; %s", err, renameHint))
	} else if err != nil {
		return nil, err
	}
	have, err := t.columnsOf(ctx, t.name)
	if err != nil {
		return nil, err
	}
	for i, c := range want {
		j := indexOf(have, c.Name)
		if j < 0 {
			return nil, fmt.Errorf("%s has no column %q", t.shown, c.Name)
		}
		want[i] = have[j]
	}
	return want, nil
}

func (t *table) create(ctx context.Context, columns []column) error {
	definitions := make([]string, len(columns))
	for i, c := range columns {
		definitions[i] = c.definition()
	}
	if _, err := t.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", syntax.Table(t.name), strings.Join(definitions, ", "))); err != nil {
		return err
	}
	return t.stamp(ctx)
}
