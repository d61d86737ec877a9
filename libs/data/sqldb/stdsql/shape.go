package stdsql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// shape gives the table the wanted columns.
func (w *write) shape(ctx context.Context) error {
	e := w.engine
	switch {
	case w.exists && w.replace && w.isTemporary(): // made anew, to renew its stamp
		if err := w.send(ctx, "DROP TABLE "+w.sql); err != nil {
			return err
		}
		fallthrough
	case !w.exists:
		err := w.send(ctx, e.Create(w.name, e.definitions(w.want), w.newStamp(w.count)))
		if err == nil && e.Swap != "" {
			w.undo = append(w.undo, "DROP TABLE "+w.sql)
		}
		return err
	case w.replace:
		changes, err := w.alterations()
		if err != nil || len(changes) == 0 {
			return err
		}
		w.logChange()
		if bare, err := w.isBare(ctx); err != nil {
			return err
		} else if bare {
			return w.send(ctx, "DROP TABLE "+w.sql, e.Create(w.name, e.definitions(w.want), w.newStamp(w.count)))
		}
		// A table cannot be without columns, even for a moment.
		if !slices.ContainsFunc(w.columns, func(c Column) bool { return !slices.Contains(changes, w.dropColumn(c.Name)) }) {
			const spare = "sluice_spare_column"
			changes = slices.Concat([]string{fill(e.AddColumn, w.sql, spare, "int")}, changes, []string{w.dropColumn(spare)})
		}
		return w.send(ctx, append([]string{"DELETE FROM " + w.sql}, changes...)...)
	}
	return w.widen(ctx, w.want)
}

// isBare reports whether the table can be made anew and lose nothing.
func (t *table) isBare(ctx context.Context) (bool, error) {
	if !t.engine.Remakes || !stampParts.MatchString(t.stamp) || slices.ContainsFunc(t.columns, func(c Column) bool { return c.Pinned || c.Automatic }) {
		return false, nil
	}
	attached, err := t.catalog(ctx, t.engine.Attached, t.name)
	return len(attached) == 0, err
}

// widen gives the table's columns the types that they have grown to.
func (w *write) widen(ctx context.Context, columns []Column) error {
	e := w.engine
	for _, c := range columns {
		if c.Type != w.columns[indexOf(w.columns, c.Name)].Type {
			w.log.Printf("Widening column %q of %s to %s.", c.Name, w.shown, c.Type)
			if err := w.define(ctx, fill(e.Retype, w.sql, e.Quote(c.Name), c.Type)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *write) logChange() {
	w.log.Printf("Changing the columns of %s to %s.", w.shown, w.engine.definitions(w.want))
}

// alterations lists the statements that take an empty table to the wanted columns. Columns that
// the server fills stay.
func (w *write) alterations() (changes []string, _ error) {
	e := w.engine
	missing := slices.Clone(w.want)
	keepOrder := w.keepsOrder()
	for _, old := range w.columns {
		i := indexOf(missing, old.Name)
		retyped := i >= 0 && !strings.EqualFold(missing[i].Type, old.Type)
		switch view := w.viewUsing(old.Name); {
		case i < 0 && old.Automatic:
			continue
		case i < 0 && view != "":
			return nil, fault.Permanent(fmt.Errorf("the new rows of %s lack the column %q, which the view %s uses; drop or change that first", w.shown, old.Name, view))
		case i < 0, !old.Automatic && (i > 0 && !keepOrder || retyped && e.Retype == ""):
			changes = append(changes, w.dropColumn(old.Name))
			continue
		case retyped && e.Retype != "":
			changes = append(changes, fill(e.Retype, w.sql, e.Quote(old.Name), missing[i].Type))
		}
		missing = slices.Delete(missing, i, i+1)
	}
	for _, c := range missing {
		changes = append(changes, fill(e.AddColumn, w.sql, e.Quote(c.Name), c.Type))
	}
	return changes, nil
}

// keepsOrder reports whether the table's columns stay where they are. One is moved by dropping it and adding
// it again, which would lose what relies on it and, in a wide table, take long or pass the limit on columns.
func (t *table) keepsOrder() bool {
	const wide = 250
	return len(t.columns) > wide || slices.ContainsFunc(t.columns, func(c Column) bool { return c.Pinned })
}

func (t *table) dropColumn(name string) string {
	return "ALTER TABLE " + t.sql + " DROP COLUMN " + t.engine.Quote(name)
}

// swap fills a copy of the table, and gives it the table's name. Grants and views go by that name.
func (w *write) swap(ctx context.Context, changes []string) error {
	e := w.engine
	if attached, err := w.catalog(ctx, e.Attached, w.name); err != nil {
		return err
	} else if len(attached) > 0 {
		return fault.Permanent(fmt.Errorf("the columns of %s must change to %s, which this database cannot do in one step and keep %s; change them first",
			w.shown, e.definitions(w.want), attached[0][0]))
	}
	// The names are the table's own, so its next swap drops what a lost attempt left.
	aside := func(role string) string {
		return e.Table(sqltext.Name{Schema: w.name.Schema, Table: sqldb.TemporaryPrefix + role + digest(w.name.Table)})
	}
	fresh := aside("new_")
	old := aside("old_")
	dropBoth := "DROP TABLE IF EXISTS " + fresh + ", " + old
	for i, change := range changes { // one statement makes them all, since each would rebuild the table
		changes[i] = strings.TrimPrefix(change, "ALTER TABLE "+w.sql+" ")
	}
	w.undo = append(w.undo, dropBoth)
	if err := w.send(ctx, dropBoth, fill(e.CreateLike, fresh, w.sql), fill(e.Rebuild, fresh, strings.Join(changes, ", "))); err != nil {
		return err
	}
	if err := w.insert(ctx, fresh, w.stage); err != nil {
		return err
	}
	w.logChange()
	if err := w.committing(ctx, func(ctx context.Context) error { return w.send(ctx, fill(e.Swap, w.sql, old, fresh)) }); err != nil {
		return err
	}
	w.committed = true
	return w.send(ctx, dropBoth)
}
