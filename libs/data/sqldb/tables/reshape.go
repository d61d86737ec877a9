package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// reshapeSteps lists the changes that take an empty table to the write's columns. Columns that the server fills stay.
func (w *write) reshapeSteps() (steps []sqldb.Step, _ error) {
	missing := slices.Clone(w.columns)
	keepsOrder := w.keepsOrder()
	for _, old := range w.info.Columns {
		i := sqldb.Index(w.syntax, missing, old.Name)
		if i < 0 {
			if old.View != "" && !old.Automatic {
				return nil, fault.Permanent(fmt.Errorf("the new rows of %s lack the column %q, which the view %s uses; drop or change that first", w.shown, old.Name, old.View))
			}
			if !old.Automatic {
				steps = append(steps, sqldb.Step{Action: sqldb.DropColumn, Column: old})
			}
			continue
		}
		want := missing[i]
		changesType := !strings.EqualFold(want.Native, old.Native) || want.Collation != "" && want.Collation != old.Collation
		moves := i > 0 && !keepsOrder
		if moves || changesType && !w.db.CanRetype(old.Native, want.Native) {
			steps = append(steps, sqldb.Step{Action: sqldb.DropColumn, Column: old})
			continue
		}
		if changesType {
			steps = append(steps, sqldb.Step{Action: sqldb.RetypeColumn, Column: want})
		}
		missing = slices.Delete(missing, i, i+1)
	}
	for _, added := range missing {
		steps = append(steps, sqldb.Step{Action: sqldb.AddColumn, Column: added})
	}
	return steps, nil
}

// keepsOrder reports whether the table's columns stay where they are. One is moved by dropping it and adding
// it again, which would lose what relies on it and, in a wide table, take long or pass the limit on columns.
func (t *Table) keepsOrder() bool {
	const wide = 250
	isReliedOn := func(c sqldb.Column) bool { return c.Pinned || c.Automatic }
	return t.info.FixedOrder || len(t.info.Columns) > wide || slices.ContainsFunc(t.info.Columns, isReliedOn)
}

func (w *write) reshape(ctx context.Context, table sqldb.NewTable, steps []sqldb.Step) error {
	if err := w.db.Reshape(ctx, sqldb.Reshape{Old: w.info, New: table, Steps: steps, Fill: w.fill}); err != nil {
		return err
	}
	changes := make([]string, len(steps))
	for i, step := range steps {
		changes[i] = step.String()
	}
	w.db.Log().Printf("Changing the columns of %s: %s.", w.shown, strings.Join(changes, ", "))
	return nil
}
