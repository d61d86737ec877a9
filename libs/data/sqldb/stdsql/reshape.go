package stdsql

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
)

// sparePrefix starts the name of a column that has been added for new rows, and not yet renamed.
const sparePrefix = "sluice_new_"

// A reshaping is the DDL that is left once a table's new rows are committed. It is entered in the
// ledger with those rows, so that the table's next writer finishes it if this one is lost.
type reshaping struct {
	Drop []string
	// Rename has pairs of a spare name and the name that it is to take.
	Rename [][2]string
}

// reshape replaces the rows of a [Direct] database's table, which keeps its grants, indexes and
// views. A column that changes gets a spare one beside it, so the old rows are whole until the commit.
func (w *write) reshape(ctx context.Context) error {
	e := w.engine
	kept, plan, err := w.planReshape()
	if err == nil {
		err = w.widen(ctx, kept)
	}
	if err != nil {
		return err
	}
	columns := slices.Clone(w.want)
	mark := strings.ToLower(rand.Text()[:8])
	var note sqldb.Claim
	for i, c := range columns {
		if indexOf(kept, c.Name) >= 0 {
			continue
		}
		if plan.Rename == nil {
			note, err = w.reshapeNote(ctx)
			if err != nil {
				return err
			}
		}
		spare := fmt.Sprint(sparePrefix, i, "_", mark)
		if err := w.define(ctx, fill(e.AddColumn, w.sql, e.Quote(spare), c.Type)); err != nil {
			return err
		}
		columns[i].Name, plan.Rename, w.undo = spare, append(plan.Rename, [2]string{spare, c.Name}), append(w.undo, w.dropColumn(spare))
	}
	w.columns = slices.DeleteFunc(w.columns, func(c Column) bool { return slices.Contains(plan.Drop, c.Name) })
	err = w.begin(ctx)
	if err == nil {
		err = w.send(ctx, "DELETE FROM "+w.sql)
	}
	if err == nil {
		err = w.insertSpooled(ctx, w.sql, columns)
	}
	if err == nil && plan.Rename != nil {
		document, _ := json.Marshal(plan) // strings always encode
		err = note.Record(ctx, document)
	}
	if err != nil || plan.Drop == nil && plan.Rename == nil {
		return err
	}
	w.logChange()
	if err := w.commit(ctx); err != nil {
		return err
	}
	w.committed = true
	return w.finishReshape(ctx, plan)
}

// planReshape says which wanted columns the table has in a fit place and type, and which of its own must go.
func (w *write) planReshape() (kept []Column, plan reshaping, _ error) {
	e := w.engine
	missing := slices.Clone(w.want)
	keepOrder := w.keepsOrder()
	for _, old := range w.columns {
		switch i := indexOf(missing, old.Name); {
		case i < 0 && old.Automatic:
		case i < 0 && old.Pinned:
			user := "a key, an index or a constraint"
			if view := w.viewUsing(old.Name); view != "" {
				user = "the view " + view
			}
			return nil, plan, fault.Permanent(fmt.Errorf("the new rows of %s lack the column %q, which %s uses; drop or change that first", w.shown, old.Name, user))
		case i < 0, !old.Pinned && !old.Automatic && (i > 0 && !keepOrder || !e.grows(old.Type, missing[i].Type)):
			plan.Drop = append(plan.Drop, old.Name)
		default:
			kept = append(kept, missing[i])
			missing = slices.Delete(missing, i, i+1)
		}
	}
	return kept, plan, nil
}

// finalOrder lists the columns that stay, and then those of the new rows that were added.
func (w *write) finalOrder(filled []Column) []Column {
	return append(slices.Clone(w.columns), slices.DeleteFunc(slices.Clone(filled), func(c Column) bool { return indexOf(w.columns, c.Name) >= 0 })...)
}

func (t *table) reshapeNote(ctx context.Context) (sqldb.Claim, error) {
	return t.claim(ctx, t.name.Schema, record.TaskID{Task: "columns of " + digest(strings.ToLower(t.name.Table))})
}

func (t *table) finishReshape(ctx context.Context, plan reshaping) error {
	var statements []string
	for _, name := range plan.Drop {
		statements = append(statements, t.dropColumn(name))
	}
	for _, names := range plan.Rename {
		statements = append(statements, fill(t.engine.Direct.RenameColumn, t.sql, t.engine.Quote(names[0]), t.engine.Quote(names[1])))
	}
	return t.define(ctx, statements...)
}

// resumeReshape finishes what a lost writer left: forwards if its rows were committed, and otherwise back.
func (t *table) resumeReshape(ctx context.Context) error {
	spares := slices.DeleteFunc(slices.Clone(t.columns), func(c Column) bool { return !strings.HasPrefix(c.Name, sparePrefix) })
	if t.engine.Direct == nil || len(spares) == 0 {
		return nil
	}
	note, err := t.reshapeNote(ctx)
	if err != nil {
		return err
	}
	var noted, left reshaping
	_ = json.Unmarshal(note.Earlier, &noted) // there may be none
	left.Rename = slices.DeleteFunc(slices.Clone(noted.Rename), func(names [2]string) bool { return indexOf(spares, names[0]) < 0 })
	switch len(left.Rename) {
	case 0: // the note is about an earlier change
		for _, c := range spares {
			left.Drop = append(left.Drop, c.Name)
		}
	case len(noted.Rename): // otherwise the drops, which come first, are done
		left.Drop = slices.DeleteFunc(noted.Drop, func(name string) bool { return indexOf(t.columns, name) < 0 })
	}
	t.log.Printf("Tidying the columns of %s, which an earlier attempt was changing.", t.shown)
	err = t.finishReshape(ctx, left)
	if err == nil {
		t.columns, err = t.describe(ctx, t.name)
	}
	return err
}
