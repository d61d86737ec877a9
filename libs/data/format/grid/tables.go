package grid

import (
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// findTable returns the header of a table among rows that would be passed over as a title, or nil.
func findTable(above []*Row) *Row {
	for at, header := range above {
		end := at + 1
		for end < len(above) && !above[end].AfterGap && above[end].mayBeInTable() {
			end++
		}
		if header.mayBeInTable() && header.heads(above[at+1:end]) {
			return header
		}
	}
	return nil
}

func (r *Row) mayBeInTable() bool {
	return r.Filled() > 1 && !r.isComment() && !r.isLabelAndValue() && !r.isSpaced()
}

// heads reports whether the row and those below it make a table. Titles often list a few facts in two
// columns, so that takes more rows to tell.
func (r *Row) heads(body []*Row) bool {
	const fewFacts = 2
	hasTypedColumn := false
	for i := range r.Cells {
		hasTypedColumn = hasTypedColumn || isTypedColumn(body, i) && isOneType(valuesOf(body, i))
	}
	if r.Filled() > 2 {
		return hasTypedColumn || len(body) >= fewFacts && !slices.ContainsFunc(body, func(row *Row) bool { return row.Filled() <= 2 })
	}
	// Facts nearly always include a date or a number, which a list of names has not.
	return hasTypedColumn && len(body) >= fewFacts || len(body) > fewFacts && !slices.ContainsFunc(body, (*Row).hasDigit)
}

func (r *Row) hasDigit() bool {
	return slices.ContainsFunc(r.Cells, func(cell infer.Value) bool { return slices.ContainsFunc(cell.Text, isDigit) })
}

func isOneType(values []infer.Value) bool {
	return !slices.ContainsFunc(values, func(value infer.Value) bool { return value.LooksLike() != values[0].LooksLike() })
}

func twoTablesError(first, second *Row) error {
	return rows.ErrorAt(first.Line, "", "one table starts here (%s, …) and another on line %d; set `header_line` to %d or %[2]d",
		first.excerpt(), second.Line, first.Line).SuggestEither("header_line", first.Line, second.Line)
}
