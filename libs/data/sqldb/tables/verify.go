package tables

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A Verifier can refuse a write before any of its rows is committed. It is given either VerifyWhole, or the other two in order.
type Verifier interface {
	// ReadsNewRows reports whether it has to query the new rows apart from the old ones, which has them staged first.
	ReadsNewRows() bool
	// VerifyWhole is given a table that has no rows but the new ones, or else it does not read them.
	VerifyWhole(ctx context.Context, written Written) error
	// VerifyNewRows is given the rows that the write brings.
	VerifyNewRows(ctx context.Context, brought Relation) error
	// VerifyTable is given the table with those rows in it.
	VerifyTable(ctx context.Context, written Written) error
}

// A Relation is rows that a query can read.
type Relation struct {
	// From is a table's quoted name, or a query in brackets.
	From string
	// Alias is the quoted name by which the author's SQL knows them.
	Alias string
}

// String returns what follows FROM.
func (r Relation) String() string { return r.From + " AS " + r.Alias }

// RelationOf returns a table's rows.
func RelationOf(syntax *sqltext.Syntax, table sqltext.Name) Relation {
	return Relation{From: syntax.Table(table), Alias: syntax.Quote(table.Table)}
}

// Written is a table as a write will leave it.
type Written struct {
	Relation
	// Count is how many rows the write brought.
	Count int64
	// Added, if set, has the rows that were added to the old ones.
	Added *Relation
	// StandsAside says that the table's own name does not lead to these rows yet, as its columns are being changed.
	StandsAside bool
}

func (t *Table) relation(from sqltext.Name) Relation {
	return Relation{From: t.syntax.Table(from), Alias: t.syntax.Quote(t.name.Table)}
}

func verifyWhole(ctx context.Context, verifier Verifier, written Written) error {
	if verifier == nil {
		return nil
	}
	return verifier.VerifyWhole(ctx, written)
}

// writtenInto describes a destination, with its columns under the names that they will have.
func (w *write) writtenInto(into sqldb.Destination) Written {
	written := Written{Relation: w.relation(into.Table), Count: w.batch.Count(), StandsAside: into.Table != w.name}
	if into.Final == nil {
		return written
	}
	selection := sqldb.List(into.Final, func(c sqldb.Column) string {
		final := c.Name
		if i := sqldb.Index(w.syntax, into.Columns, c.Name); i >= 0 {
			final = w.columns[i].Name
		}
		return w.syntax.Quote(c.Name) + " AS " + w.syntax.Quote(final)
	})
	written.From = "(SELECT " + selection + " FROM " + written.From + ")"
	written.StandsAside = true
	return written
}

// stageIfVerified sets the new rows apart, if they are to be queried and the table has others.
// So a check takes as long as the new rows need, and no old row can fail it.
func (w *write) stageIfVerified(ctx context.Context) error {
	if w.verifier == nil || w.merge != nil || !w.verifier.ReadsNewRows() {
		return nil
	}
	hasRows, err := w.HasRows(ctx, nil)
	if err != nil || !hasRows {
		return err
	}
	staged, err := w.db.StageForMerge(ctx, sqldb.Staging{Table: w.name, Role: "rows", Columns: w.columns}, w.batch)
	w.staged = &staged
	return err
}

// addStaged moves in the rows that stageIfVerified has set apart, as a merge in which no row matches.
func (w *write) addStaged(ctx context.Context) error {
	added := w.relation(*w.staged)
	if err := w.verifier.VerifyNewRows(ctx, added); err != nil {
		return err
	}
	if _, err := w.db.InsertUnmatched(ctx, sqldb.Join{Table: w.name, Staged: *w.staged, On: "1 = 0"}, w.columns); err != nil {
		return err
	}
	return w.verifier.VerifyTable(ctx, Written{Relation: w.relation(w.name), Count: w.batch.Count(), Added: &added})
}
