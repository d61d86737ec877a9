package load

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
)

// Table returns the table, whose lock is held. A source may keep notes there, which are committed with its rows.
func (t *Target) Table() *tables.Table { return t.table }

func (t *Target) grows() bool { return t.load.Merge != nil && !t.reshapes }

// GrowingHints is Hints for a source that calls Grow. Whole numbers may become decimals, unless someone chose their type.
func (t *Target) GrowingHints() rows.Hints {
	hints := t.Hints()
	declared := match(t.existing, t.declared)
	for i, c := range t.existing {
		if t.grows() && c.Type == rows.Integer && !c.Settled && declared[i] < 0 {
			delete(hints.Existing, c.Name)
			hints.Widening[c.Name] = c.Type
		}
	}
	return hints
}

// Grow gives the table of a merge the columns that it lacks, and the decimals that GrowingHints allows.
func (t *Target) Grow(ctx context.Context, source []rows.Column) error {
	if !t.grows() {
		return nil
	}
	columns := make([]sqldb.Column, len(source))
	for i, c := range source {
		columns[i].Column = c
	}
	var retyped []int
	declared := match(columns, t.declared)
	for i, j := range match(columns, t.existing) {
		switch {
		case j >= 0:
			columns[i].Name = t.existing[j].Name
			if t.existing[j].Type == rows.Integer && source[i].Type == rows.Decimal {
				retyped = append(retyped, i)
			}
		case declared[i] >= 0:
			columns[i] = t.declared[declared[i]]
		}
	}
	err := (&tables.Mirror{Table: t.table, Columns: columns}).Fit(ctx, retyped)
	t.existing = t.table.Columns()
	return err
}
