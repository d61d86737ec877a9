package csvfile

import (
	"bytes"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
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

func isEscaped(f infer.Value) bool {
	return f.Quoted && len(f.Text) > 1 && f.Text[0] == formulaEscape && needsEscape(f.Text[1:])
}

// unescapeFormulas removes the apostrophes that Sluice's writer put before formulas. Such a row is recognised by
// having every value quoted, in a file that does not quote every field. Other rows are left unchanged.
func unescapeFormulas(row *grid.Row) {
	if slices.ContainsFunc(row.Cells, func(f infer.Value) bool { return !f.Quoted && len(f.Text) > 0 }) {
		return
	}
	for i, f := range row.Cells {
		if isEscaped(f) {
			row.Cells[i] = infer.Value{Text: f.Text[1:], Quoted: true, Literal: true}
		}
	}
	if marksNulls(row.Cells) {
		row.Cells[0] = infer.Value{}
	}
}

// marksNulls reports whether the record is the marker that the writer uses for a row of text columns that are all
// NULL. See markNulls.
func marksNulls(fields []infer.Value) bool {
	first := fields[0]
	return first.Quoted && len(first.Text) == 1 && first.Text[0] == formulaEscape && areBare(fields[1:])
}
