package grid

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// checkIsHeader returns an error if the row at that index looks like data. Taken for the names, it would be lost.
func checkIsHeader(sample []*Row, at int) error {
	row := sample[at]
	switch {
	case !row.looksLikeData(sample[at+1:]):
		return nil
	case at == 0:
		return rows.ErrorAt(row.Line, "", "the first row (%s, …) looks like data, not column names; set `no_header: true`, or `header_line: %d` if it is the header",
			row.excerpt(), row.Line).Suggest("no_header", true)
	default:
		return rows.ErrorAt(row.Line, "", "the first row below the title (%s, …) looks like data, not column names; set `skip_lines: %d` and `no_header: true`, or `header_line` to the header's line",
			row.excerpt(), row.Line-1).Suggest("skip_lines", row.Line-1).Suggest("no_header", true)
	}
}

// looksLikeData reports whether some cell of the row is a value, and none stands out from its column as a name does.
func (r *Row) looksLikeData(body []*Row) bool {
	if r.numbersItsColumns() {
		return false
	}
	hasValue := false
	for i, cell := range r.Cells {
		below := valuesOf(body, i)
		if isMissing(cell) {
			// A header seldom leaves a column of numbers unnamed, unless it starts with such a one, for an index.
			isUnnamed := 2*len(below) > len(body) && isTypedColumn(body, i)
			hasValue = hasValue || isUnnamed && !r.Cells[0].IsBlank()
			continue
		}
		if standsOut(cell, below) {
			return false
		}
		hasValue = hasValue || isValue(cell, below)
	}
	return hasValue
}

// numbersItsColumns reports whether the row is an empty corner and then a count, as in ",0,1,2".
func (r *Row) numbersItsColumns() bool {
	if len(r.Cells) < 2 || !r.Cells[0].IsBlank() {
		return false
	}
	start := 0
	if string(r.Cells[1].Text) == "1" {
		start = 1
	}
	for i, cell := range r.Cells[1:] {
		if string(cell.Text) != strconv.Itoa(start+i) {
			return false
		}
	}
	return true
}

// standsOut reports whether a cell differs in type from the first value below it, or from most of them.
func standsOut(cell infer.Value, below []infer.Value) bool {
	own, others := cell.LooksLike(), 0
	for i, value := range below {
		if kind := value.LooksLike(); kind != rows.Text && kind != own {
			others++
		}
		if i == 0 && others > 0 && own != rows.Text {
			return true
		}
	}
	return others > 0 && 2*others >= len(below)
}

// isValue reports whether a cell is a number, a date or a boolean, or is written to the same pattern as all below it.
// A year often names a column, so it counts only above other years.
func isValue(cell infer.Value, below []infer.Value) bool {
	all := func(test func(text []byte) bool) bool {
		fails := func(value infer.Value) bool { return !test(value.Text) }
		return len(below) > 0 && !slices.ContainsFunc(below, fails)
	}
	switch {
	case year.Match(cell.Text):
		return all(year.Match)
	case isTyped(cell):
		return true
	}
	for _, pattern := range valuePatterns {
		if pattern.Match(cell.Text) && all(pattern.Match) {
			return true
		}
	}
	shape := shapeOf(cell.Text)
	return code.Match(cell.Text) && all(func(text []byte) bool { return bytes.Equal(shapeOf(text), shape) })
}

// valuePatterns match an amount with a sign such as $ or %, a time, a mail address, a URL, and a UUID or a hash.
var valuePatterns = []*regexp.Regexp{
	regexp.MustCompile(`^\PL*\d\PL*$`),
	regexp.MustCompile(`^\S+@\S+\.\S+$`),
	regexp.MustCompile(`^\w+://\S+$`),
	regexp.MustCompile(`^[[:xdigit:]-]{32,}$`),
}

var (
	// code matches text with more digits than a numbered name such as Q1 or col10 has.
	code       = regexp.MustCompile(`\d.*\d.*\d`)
	digitRuns  = regexp.MustCompile(`\d+`)
	letterRuns = regexp.MustCompile(`\pL+`)
)

// shapeOf turns both INV-0017 and CR-204 into a-9.
func shapeOf(text []byte) []byte {
	return digitRuns.ReplaceAll(letterRuns.ReplaceAll(infer.Trim(text), []byte("a")), []byte("9"))
}

// areTitles reports whether rows above the first of a table are titles: each has one cell of text, or is a sentence, a
// comment or a label with its value.
func areTitles(above []*Row, first *Row) bool {
	isOneColumnSplit := len(above) == 1 && len(above[0].Cells) == 1 && first.mayBeOneNumber()
	return !isOneColumnSplit && !slices.ContainsFunc(above, func(r *Row) bool {
		isOneCell := r.Filled() == 1 && r.looksLikeNames()
		isSentence := r.isSpaced() && !first.isSpaced()
		return !isOneCell && !isSentence && !r.isComment() && !r.isLabelAndValue()
	})
}

// mayBeOneNumber reports whether the row may be a number that was split at its decimal comma.
func (r *Row) mayBeOneNumber() bool { return splitNumber.Match(r.Raw) }

var splitNumber = regexp.MustCompile(`^-?[\d.]+,\d+$`)

// layoutWithoutHeader refuses a title, which would be loaded as a row, unless the author has said where to start.
func layoutWithoutHeader(sample []*Row, s *Settings) (Layout, error) {
	table := withoutNotes(sample)
	at := firstFullRow(table)
	if s.SkipLines == nil && at > 0 && areTitles(table[:at], table[at]) {
		first, start := table[0], table[at]
		isNarrower := len(first.Cells) < len(start.Cells) && !s.PadShortRows
		if isNarrower || start.AfterGap || isTypedColumn(table[at:], first.firstFilled()) {
			return Layout{Above: at, FirstLine: start.Line, Width: len(start.Cells)},
				rows.ErrorAt(first.Line, "", "this line (%s) looks like a title; set `skip_lines: %d` to start below it, or `skip_lines: 0` to keep it",
					first.excerpt(), start.Line-1).Suggest("skip_lines", start.Line-1)
		}
	}
	layout := Layout{FirstLine: table[0].Line, Width: max(len(table[0].Cells), usualWidth(table))}
	if s.PadShortRows {
		for _, r := range table {
			layout.Width = max(layout.Width, len(r.Cells))
		}
	}
	return layout, nil
}
