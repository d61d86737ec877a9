package tables

import (
	"context"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A Load is rows on their way into a table, which is created if it does not exist.
type Load struct {
	Rows rows.Reader
	// Columns says where each value of a row goes. A column with no native type gets one that holds its Type exactly.
	Columns []sqldb.Column
	// Generated has the declared Automatic columns that the rows lack. A new table gets them too.
	Generated []sqldb.Column
	// Replace removes all old rows, and gives the table these Columns. Its automatic
	// columns stay. Otherwise a table that exists must have the Columns already.
	Replace bool
	// Where, if set, is a condition. The old rows that meet it are removed, and every
	// new row must meet it.
	Where *sqltext.Statement
	// Merge, if set, pairs the rows with the old ones. It goes with neither Replace nor Where.
	Merge *Merge
	// Deletes are statements of the author's that remove old rows. They run after any DDL, which might commit them.
	Deletes []*sqltext.Statement
	// Reject, if set, takes each row that has a value which its column cannot hold exactly.
	Reject rows.Rejecter
	// IfEmpty, if set, is called if there are no rows, before anything is changed. An error of its ends the load.
	IfEmpty func(ctx context.Context) error
	// Verifier may be nil.
	Verifier Verifier
}

// Load writes rows, and returns how many. A refused row is a [rows.Error]. If the rows themselves
// end with an error, the table is as it was, and Load may be called again.
func (t *Table) Load(ctx context.Context, load Load) (int64, error) {
	w, err := t.stage(ctx, load)
	if err != nil {
		return 0, err
	}
	defer w.batch.Close(ctx)
	err = w.batch.Guard(ctx, func() error { return w.apply(ctx) })
	return w.batch.Count(), err
}

// stage decides on the columns, and hands the database the rows in the form of those.
func (t *Table) stage(ctx context.Context, load Load) (*write, error) {
	if err := t.checkNames(load.Columns); err != nil {
		return nil, err
	}
	w := &write{Table: t, generated: load.Generated, replace: load.Replace, where: load.Where, merge: load.Merge, deletes: load.Deletes, verifier: load.Verifier}
	source, wanted := t.withoutComputed(load.Rows, load.Columns)
	for _, want := range wanted {
		column, err := w.planColumn(want)
		if err != nil {
			return nil, err
		}
		w.columns = append(w.columns, column)
	}
	if len(w.columns) == 0 {
		return nil, rows.Errorf("the rows have no column that %s takes a value for", t.shown)
	}
	if err := w.findKeys(); err != nil {
		return nil, err
	}
	load.Rows = source
	if err := w.stageRows(ctx, load); err != nil {
		return nil, err
	}
	return w, nil
}

// stageRows gives the write its batch, by the shortest way that is exact.
func (w *write) stageRows(ctx context.Context, load Load) (err error) {
	w.batch, err = w.keepInDatabase(ctx, load.Rows)
	if err != nil {
		return err
	}
	if w.batch != nil {
		return load.judgeEmptiness(ctx, w.Exists() && w.batch.Count() == 0)
	}
	rawStager := w.useRawForm(load.Rows)
	source, hasRows := rows.Peek(load.Rows)
	if !hasRows && source.Err() != nil {
		return source.Err()
	}
	if err := load.judgeEmptiness(ctx, !hasRows); err != nil {
		return err
	}
	if rawStager != nil {
		w.batch = rawStager.StageRaw(w.checkingKeys(source))
		return nil
	}
	targets := make([]rows.Target, len(w.columns))
	for i, column := range w.columns {
		targets[i] = column.Target
	}
	w.batch, err = w.batchOf(ctx, w.checkingKeys(w.measuring(rows.ConvertOrReject(source, targets, load.Reject))))
	if err == nil {
		w.pickMeasured()
	}
	return err
}

func (l Load) judgeEmptiness(ctx context.Context, isEmpty bool) error {
	if !isEmpty || l.IfEmpty == nil {
		return nil
	}
	return l.IfEmpty(ctx)
}

// batchOf stages rows, unless the table is ready to take them as they come.
func (w *write) batchOf(ctx context.Context, source rows.Reader) (sqldb.Batch, error) {
	keepsColumns := w.Exists() && !w.replace && w.measured == nil
	if streamer, ok := w.db.(sqldb.Streamer); ok && keepsColumns {
		return streamer.Stream(source), nil
	}
	return w.db.Stage(ctx, w.name, slices.Clone(w.columns), source)
}

// withoutComputed leaves to the server the columns that it works out by a formula.
func (t *Table) withoutComputed(source rows.Reader, columns []sqldb.Column) (rows.Reader, []sqldb.Column) {
	var indexes []int
	var kept []sqldb.Column
	for i, c := range columns {
		if !t.leavesToServer(c) {
			indexes = append(indexes, i)
			kept = append(kept, c)
		}
	}
	if len(kept) == len(columns) {
		return source, columns
	}
	return rows.Select(source, indexes), kept
}

// leavesToServer reports whether the table computes a column, and if so says that in the log.
func (t *Table) leavesToServer(c sqldb.Column) bool {
	old, _ := t.column(c.Name)
	if old.Computed {
		t.db.Log().Printf("Column %q of %s is generated, so the server works out its values.", old.Name, t.shown)
	}
	return old.Computed
}
