package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// empty removes every row and gives the table the wanted columns. The table itself stays,
// and with it its grants, its views, and the indexes of the columns that are kept.
// Readers wait only if columns change.
func (t *table) empty(ctx context.Context, want []column) error {
	if err := t.deleteRows(ctx, nil); err != nil {
		return err
	}
	if changes := strings.Join(alterations(t.columns, want), ", "); changes != "" {
		_, err := t.exec(ctx, "ALTER TABLE "+syntax.Table(t.name)+" "+changes)
		if blocked, ok := errors.AsType[*pgconn.PgError](err); ok && hasCode(err, dependentObjects, notSupportedClass) {
			return fault.Permanent(fmt.Errorf("the columns of %s must change (%.500s), but %s; drop or change that first",
				t.shown, changes, strings.ReplaceAll(blocked.Detail, "\n", "; ")))
		} else if err != nil {
			return fmt.Errorf("change the columns of %s (%.500s): %w", t.shown, changes, err)
		}
		t.log.Printf("Changing the columns of %s: %s.", t.shown, changes)
	}
	return t.restamp(ctx)
}

// deleteRows removes the rows that meet a condition, or all rows if it is nil.
// Unlike TRUNCATE, it lets readers go on seeing the old rows until the commit.
func (t *table) deleteRows(ctx context.Context, condition *sqltext.Statement) error {
	cascades, err := t.lookUp(ctx, `
		SELECT conname, conrelid::regclass FROM pg_catalog.pg_constraint
		WHERE confrelid = $1::regclass AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')`, syntax.Table(t.name))
	switch {
	case err != nil:
	case len(cascades) > 0:
		err = fault.Permanent(fmt.Errorf("replacing rows of %s would also delete or change rows of %s, through the foreign key %s",
			t.shown, cascades[0][1], cascades[0][0]))
	case condition == nil:
		_, err = t.exec(ctx, "DELETE FROM "+syntax.Table(t.name))
	default:
		_, err = t.run(ctx, condition.Within("DELETE FROM "+syntax.Table(t.name)+" WHERE (", ")"), nil)
	}
	return err
}

// alterations lists the changes that take an empty table from one set of columns to
// another. Columns that the server fills stay. A column can be moved only by dropping it
// and adding it again, so the order is left alone if anything relies on any column, or the
// table is running out of numbers for new ones.
func alterations(have, want []column) (changes []string) {
	const numbersForMoves = 1200 // of the 1,600 columns that a table may ever have had
	keepOrder := slices.ContainsFunc(have, func(c column) bool { return c.pinned || c.numbersUsed+len(want) > numbersForMoves })
	missing := slices.Clone(want)
	for _, old := range have {
		name := syntax.Quote(old.Name)
		i := indexOf(missing, old.Name)
		if i < 0 || i > 0 && !keepOrder {
			if !old.Automatic {
				changes = append(changes, "DROP COLUMN "+name)
			}
			continue
		}
		if missing[i].Type != old.Type {
			changes = append(changes, fmt.Sprintf("ALTER COLUMN %s TYPE %s USING NULL", name, missing[i].Type))
		}
		missing = slices.Delete(missing, i, i+1)
	}
	for _, added := range missing {
		changes = append(changes, "ADD COLUMN "+added.definition())
	}
	return changes
}
