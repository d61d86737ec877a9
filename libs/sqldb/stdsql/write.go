package stdsql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/sqldb"
	"github.com/sluice-workflows/sluice/libs/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/worker"
)

// A write moves staged rows into their table.
type write struct {
	*table
	// The rows are in the scratch table stage, or else spooled.
	stage     string
	spooled   *sqldb.Spooled
	want      []Column
	generated []sqldb.Column
	count     int64

	replace bool
	where   *sqltext.Statement
	merge   *sqldb.Merge
	// filled, if set, is called once a table holds the new rows, before they can be committed.
	filled func(table string) error
}

func (w *write) refuseCascades(ctx context.Context) error {
	if !w.exists || !w.replace && w.where == nil {
		return nil
	}
	cascades, err := w.catalog(ctx, w.engine.Cascades, w.name)
	if err == nil && len(cascades) > 0 {
		return worker.Permanent(fmt.Errorf("replacing rows of %s would also delete or change rows of %s, through a foreign key", w.shown, cascades[0][0]))
	}
	return err
}

func (w *write) apply(ctx context.Context) error {
	if err := w.refuseCascades(ctx); err != nil {
		return err
	}
	if w.engine.Swap == "" {
		return w.undoable(ctx, func() error {
			if err := w.shape(ctx); err != nil {
				return err
			}
			return w.moveRows(ctx)
		})
	}
	// DDL commits here, so it must come before any row changes, or go to another table.
	if w.exists && w.replace && !w.isTemporary() {
		if changes, err := w.alterations(w.sql); err != nil {
			return err
		} else if len(changes) > 0 {
			return w.swap(ctx)
		}
	}
	if err := w.shape(ctx); err != nil {
		return err
	}
	return w.undoable(ctx, func() error { return w.moveRows(ctx) })
}

func (t *table) isTemporary() bool { return strings.HasPrefix(t.name.Table, sqldb.TemporaryPrefix) }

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
		changes, err := w.alterations(w.sql)
		if err != nil || len(changes) == 0 {
			return err
		}
		w.logChange()
		return w.send(ctx, append([]string{"DELETE FROM " + w.sql}, changes...)...)
	}
	return w.widen(ctx, w.want)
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
// the server fills stay. A column is moved by dropping it and adding it again, so the order is
// left alone if anything relies on any column.
func (w *write) alterations(table string) (changes []string, _ error) {
	e, missing, dropped := w.engine, slices.Clone(w.want), 0
	keepOrder := slices.ContainsFunc(w.columns, func(c Column) bool { return c.Pinned })
	drop := func(name string) string { return "ALTER TABLE " + table + " DROP COLUMN " + e.Quote(name) }
	for _, old := range w.columns {
		i := indexOf(missing, old.Name)
		retyped := i >= 0 && !strings.EqualFold(missing[i].Type, old.Type)
		switch view := w.viewUsing(old.Name); {
		case i < 0 && old.Automatic:
			continue
		case i < 0 && view != "":
			return nil, worker.Permanent(fmt.Errorf("the new rows of %s lack the column %q, which the view %s uses; drop or change that first", w.shown, old.Name, view))
		case i < 0, !old.Automatic && (i > 0 && !keepOrder || retyped && e.Retype == ""):
			changes, dropped = append(changes, drop(old.Name)), dropped+1
			continue
		case retyped && e.Retype != "":
			changes = append(changes, fill(e.Retype, table, e.Quote(old.Name), missing[i].Type))
		}
		missing = slices.Delete(missing, i, i+1)
	}
	for _, c := range missing {
		changes = append(changes, fill(e.AddColumn, table, e.Quote(c.Name), c.Type))
	}
	if dropped == len(w.columns) { // a table cannot be without columns, even for a moment
		const spare = "sluice_spare_column"
		changes = slices.Concat([]string{fill(e.AddColumn, table, spare, "int")}, changes, []string{drop(spare)})
	}
	return changes, nil
}

// swap fills a copy of the table, and gives it the table's name. Grants and views go by that name.
func (w *write) swap(ctx context.Context) error {
	e := w.engine
	if attached, err := w.catalog(ctx, e.Attached, w.name); err != nil {
		return err
	} else if len(attached) > 0 {
		return worker.Permanent(fmt.Errorf("the columns of %s must change to %s, which this database cannot do in one step and keep %s; change them first",
			w.shown, e.definitions(w.want), attached[0][0]))
	}
	// The names are the table's own, so its next swap drops what a lost attempt left.
	aside := func(role string) string {
		return e.Table(sqltext.Name{Schema: w.name.Schema, Table: sqldb.TemporaryPrefix + role + digest(w.name.Table)})
	}
	fresh, old := aside("new_"), aside("old_")
	dropBoth := "DROP TABLE IF EXISTS " + fresh + ", " + old
	changes, err := w.alterations(fresh)
	if err != nil {
		return err
	}
	w.undo = append(w.undo, dropBoth)
	if err := w.send(ctx, append([]string{dropBoth, fill(e.CreateLike, fresh, w.sql)}, changes...)...); err != nil {
		return err
	}
	if err := w.insert(ctx, fresh, w.stage); err != nil {
		return err
	}
	w.logChange()
	return w.send(ctx, fill(e.Swap, w.sql, old, fresh), dropBoth)
}

func (w *write) moveRows(ctx context.Context) (err error) {
	switch {
	case w.merge != nil:
		return w.mergeRows(ctx)
	case w.replace:
		err = w.send(ctx, "DELETE FROM "+w.sql)
	case w.where != nil:
		_, err = w.run(ctx, w.where.Within("DELETE FROM "+w.sql+" WHERE (", ")"), nil, -1)
	}
	if err == nil && w.spooled != nil {
		err = w.insertSpooled(ctx, w.sql, w.want)
	} else if err == nil {
		err = w.insert(ctx, w.sql, w.stage)
	}
	if err != nil || w.where == nil {
		return err
	}
	meeting, err := w.table.count(ctx, "SELECT COUNT(*) FROM "+w.sql+" WHERE ("+w.where.SQL+")")
	if err == nil && meeting < w.count {
		return worker.Permanent(fmt.Errorf("replace_where is not true of %d of the %s to load; a rerun would add those again",
			w.count-meeting, sqldb.CountRows(w.count)))
	}
	return err
}

func (w *write) insert(ctx context.Context, into, from string) error {
	e := w.engine
	sql := fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", into, e.names(w.want), from)
	if e.IdentityInsert != "" && slices.ContainsFunc(w.columns, func(c Column) bool { return c.Identity && indexOf(w.want, c.Name) >= 0 }) && into == w.sql {
		sql = fill(e.IdentityInsert, into, "ON") + "; " + sql + "; " + fill(e.IdentityInsert, into, "OFF")
	}
	if _, err := w.run(ctx, &sqltext.Statement{Form: sqltext.Form{SQL: sql}, Verb: "INSERT", Redacted: sql, Changes: true}, nil, -1); err != nil {
		return fmt.Errorf("write the rows of %s: %w", w.shown, err)
	} else if w.filled != nil {
		return w.filled(into)
	}
	return nil
}
