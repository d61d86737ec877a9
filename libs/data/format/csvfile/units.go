package csvfile

import (
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// noValue matches what people type for a missing value, which is data and not a unit.
var noValue = regexp.MustCompile(`^(?i)(#?n/?a|n\.a\.|nan|null|none|nil|unknown|missing|tbd|[-–—?.]*)$`)

// plainUnit matches what can only be a unit: a currency or per cent sign, or words in brackets.
var plainUnit = regexp.MustCompile(`^([\p{Sc}%]|[(\[].*[)\]])$`)

// checkUnitRow returns an error if the first row looks like units or a second header. Loaded as data, it would add
// a false row and make the numeric columns text.
func checkUnitRow(sample []record) error {
	if len(sample) < 3 || slices.ContainsFunc(sample[0].fields, func(f field) bool { return looksLike(f.text) != rows.Text }) {
		return nil
	}
	first := sample[0]
	var units [][]byte
	labelled := len(first.fields) == 1
	for i, f := range first.fields {
		switch text := trim(f.text); {
		case noValue.Match(text):
		case isTyped(sample[1:], i):
			units = append(units, text)
		default:
			labelled = true
		}
	}
	// One word among numbers is only an odd value, unless it is plainly a unit or the row has nothing else.
	if len(units) == 0 || len(units) == 1 && labelled && !plainUnit.Match(units[0]) {
		return nil
	}
	return errorAt(first.line, "", "the row below the header (%s, …) looks like units or a second header; set `unit_rows: 1` to leave it out, `unit_rows: 0` to keep it, or `header_line: %d` if it is the header",
		rowdata.Excerpt(units[0]), first.line)
}

// isTyped reports whether a column has numbers, dates or booleans, and no text.
func isTyped(sample []record, column int) bool {
	typed := false
	for _, r := range sample {
		if column >= len(r.fields) {
			continue
		}
		if text := trim(r.fields[column].text); looksLike(text) != rows.Text {
			typed = true
		} else if !noValue.Match(text) {
			return false
		}
	}
	return typed
}
