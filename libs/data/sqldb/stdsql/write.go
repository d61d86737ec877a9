package stdsql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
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
		return fault.Permanent(fmt.Errorf("replacing rows of %s would also delete or change rows of %s, through a foreign key", w.shown, cascades[0][0]))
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
		if changes, err := w.alterations(); err != nil {
			return err
		} else if len(changes) > 0 {
			return w.swap(ctx, changes)
		}
	}
	if err := w.shape(ctx); err != nil {
		return err
	}
	return w.undoable(ctx, func() error { return w.moveRows(ctx) })
}

func (t *table) isTemporary() bool { return strings.HasPrefix(t.name.Table, sqldb.TemporaryPrefix) }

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
	return cmp.Or(err, sqldb.CheckAllMeet(meeting, w.count))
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
