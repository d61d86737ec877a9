package tables

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Store makes a query's result the table's whole content, and returns its number of rows.
// The query may read the table. It is then entered in the ledger, so that it is not
// applied a second time to the rows that an earlier attempt of the same task left. verifier may be nil.
func (t *Table) Store(ctx context.Context, query *sqltext.Statement, verifier Verifier) (int64, error) {
	if creator, ok := t.db.(sqldb.QueryCreator); ok && !t.Exists() {
		count, err := creator.CreateFromQuery(ctx, t.name, query, t.newStamp(0))
		if err != nil {
			return 0, err
		}
		return count, verifyWhole(ctx, verifier, Written{Relation: t.relation(t.name), Count: count})
	}
	mayRead := t.Exists() && t.db.MayRead(query, t.info)
	if mayRead {
		count, isStored, err := t.earlierResult(ctx)
		if err != nil || isStored {
			return count, err
		}
	}
	w, err := t.stageQuery(ctx, query)
	if errors.As(err, new(*rows.Error)) {
		return 0, fmt.Errorf("the query's result: %w", err)
	}
	if err != nil {
		return 0, err
	}
	defer w.batch.Close(ctx)
	w.verifier = verifier
	if mayRead {
		w.entry, err = t.claimIfRead(ctx)
		if err != nil {
			return 0, err
		}
	}
	return w.batch.Count(), w.apply(ctx)
}

// earlierResult reports whether the table still holds what an earlier attempt stored.
// A rerun that has loaded the table afresh leaves none of that, and the work is then due again.
func (t *Table) earlierResult(ctx context.Context) (count int64, isStored bool, _ error) {
	entry := newEntry(t.db, t.name.Schema, t.writer)
	readable, err := t.db.Readable(ctx, entry.ledger)
	if err != nil || !readable {
		return 0, false, err
	}
	if err := entry.read(ctx); err != nil || entry.Earlier == "" {
		return 0, false, err
	}
	count, isStored, err = t.db.StillHolds(ctx, t.info, sqldb.LedgerRow{From: entry.from(), Output: entry.Earlier})
	if isStored {
		t.db.Log().Printf("An earlier attempt stored this result, and the query reads its own table, so it was not run again.")
	}
	return count, isStored, err
}

func (t *Table) claimIfRead(ctx context.Context) (*Entry, error) {
	hasRead, err := t.db.HasRead(ctx, t.info)
	if err != nil || !hasRead {
		return nil, err
	}
	return t.Claim(ctx)
}

// stageQuery sets the result aside, as the query may still be reading the table.
func (t *Table) stageQuery(ctx context.Context, query *sqltext.Statement) (*write, error) {
	stager, ok := t.db.(sqldb.QueryStager)
	if !ok {
		return t.readQuery(ctx, query)
	}
	staged, err := stager.StageQuery(ctx, t.name, query)
	if err != nil {
		return nil, err
	}
	w := &write{Table: t, batch: staged, replace: true}
	for _, column := range staged.Columns() {
		if t.leavesToServer(column) {
			continue
		}
		column, err := t.keepTypeIfReliedOn(ctx, staged, column)
		if err != nil {
			staged.Close(ctx)
			return nil, err
		}
		w.columns = append(w.columns, column)
	}
	return w, nil
}

// keepTypeIfReliedOn returns the table's column in place of a staged one, if something relies on that and the values fit.
func (t *Table) keepTypeIfReliedOn(ctx context.Context, staged sqldb.StagedQuery, column sqldb.Column) (sqldb.Column, error) {
	old, _ := t.column(column.Name)
	if !old.Pinned && !old.Automatic {
		return column, nil
	}
	if old.Native == column.Native {
		return old, nil
	}
	fits, err := staged.Fits(ctx, column, old)
	if err != nil {
		return column, fmt.Errorf("column %q of %s keeps its type, as something relies on it: %w", old.Name, t.shown, err)
	}
	if fits {
		return old, nil
	}
	return column, nil
}

// readQuery stages a result as any other rows. It has them measured, since the server's word on an expression's size cannot be relied on.
func (t *Table) readQuery(ctx context.Context, query *sqltext.Statement) (w *write, err error) {
	err = t.db.Read(ctx, query, func(result rows.Reader) error {
		load := Load{Rows: result, Replace: true}
		for _, c := range result.Columns() {
			limits := t.db.TypeOf(c.Native).Limits
			if t.db.NeedsSize(c.Type) && (limits.Length > 0 || limits.HasScale) {
				c.Native = ""
			}
			load.Columns = append(load.Columns, sqldb.Column{Target: rows.Target{Column: c}})
		}
		w, err = t.stage(ctx, load)
		return err
	})
	if err != nil && w != nil {
		w.batch.Close(ctx)
	}
	return w, err
}
