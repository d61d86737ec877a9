package grid

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// plainUnit matches what can only be a unit: a currency or per cent sign, or words in brackets.
var plainUnit = regexp.MustCompile(`^([\p{Sc}%]|[(\[].*[)\]])$`)

// checkUnitRow returns an error if the first row looks like units or a second header. Loaded as data, it would add
// a false row and make the numeric columns text.
func checkUnitRow(sample []*Row) error {
	if len(sample) < 3 || slices.ContainsFunc(sample[0].Cells, isTyped) {
		return nil
	}
	first := sample[0]
	var units [][]byte
	labelled, hasSentence := len(first.Cells) == 1, false
	for i, cell := range first.Cells {
		switch text := infer.Trim(cell.Text); {
		case noValue.Match(text):
		case isTypedColumn(sample[1:], i):
			units = append(units, text)
		default:
			labelled = true
			hasSentence = hasSentence || len(bytes.Fields(text)) > 4
		}
	}
	// One word among numbers is only an odd value, unless it is plainly a unit or the row has nothing else.
	// So is one that is repeated beside a sentence, which a row of units does not have.
	if hasSentence {
		units = slices.CompactFunc(units, bytes.Equal)
	}
	if len(units) == 0 || len(units) == 1 && labelled && !plainUnit.Match(units[0]) {
		return nil
	}
	return rows.ErrorAt(first.Line, "", "the row below the header (%s, …) looks like units or a second header; set `unit_rows: 1` to leave it out, `unit_rows: 0` to keep it, or `header_line: %d` if it is the header",
		rowdata.Excerpt(units[0]), first.Line).Suggest("unit_rows", 1)
}
