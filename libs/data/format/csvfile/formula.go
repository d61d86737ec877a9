package csvfile

import (
	"bytes"
	"slices"
)

// formulaEscape makes a spreadsheet show as text what it would otherwise run.
const formulaEscape = '\''

// needsEscape reports whether a spreadsheet could take text for a formula. It skips leading apostrophes, so that
// text which already has one gets another, and reads back unchanged.
func needsEscape(text []byte) bool {
	for i, c := range text {
		switch c {
		case formulaEscape, ' ':
		case '=', '+', '-', '@', '\t', '\r', '\n':
			return true
		case "＝"[0]: // East Asian versions of Excel accept the full-width signs too
			return bytes.IndexAny(text[i:min(len(text), i+len("＝"))], "＝＋－＠") == 0
		default:
			return false
		}
	}
	return false
}

func (f field) isEscaped() bool {
	return f.quoted && len(f.text) > 1 && f.text[0] == formulaEscape && needsEscape(f.text[1:])
}

// unescapeFormulas removes the apostrophes that Sluice's writer put before formulas. Such a row is recognised by
// having every value quoted, in a file that does not quote every field. Other rows are left unchanged.
func (r *records) unescapeFormulas(row record) {
	if r.quotesAll || slices.ContainsFunc(row.fields, func(f field) bool { return !f.quoted && len(f.text) > 0 }) {
		return
	}
	for i, f := range row.fields {
		if f.isEscaped() {
			row.fields[i] = field{text: f.text[1:], quoted: true, wasEscaped: true}
		}
	}
	if row.marksNulls() {
		row.fields[0] = field{}
	}
}

// marksNulls reports whether the record is the marker that the writer uses for a row of text columns that are all
// NULL. See markNulls.
func (r record) marksNulls() bool {
	first := r.fields[0]
	return first.quoted && len(first.text) == 1 && first.text[0] == formulaEscape && record{fields: r.fields[1:]}.isBare()
}
