package grid

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Row is one record of a file, or one row of a sheet. It has at least one cell.
type Row struct {
	// Line is where it starts, from 1.
	Line  int
	Cells []infer.Value
	// AfterGap says that an empty row stands right above it.
	AfterGap bool
	// Raw is the row as the file has it, if the file is text.
	Raw []byte
	// Fault is set if the row cannot be data. That does no harm in a title or a footer.
	Fault *Fault
}

// A Fault is what a format finds wrong with one row.
type Fault struct {
	rows.Error
	// Cell counts from 1. It is 0 if the row could not be split into cells.
	Cell int
	// OfFile says that the rows after it cannot be trusted either, so that rejecting it is no cure.
	OfFile bool
	// BreaksGuess says that the row is only wider than the first ones, and that a survey would make room for it.
	BreaksGuess bool
}

// Clone returns a copy that outlasts the next scan.
func (r *Row) Clone() *Row {
	clone := *r
	clone.Raw = bytes.Clone(r.Raw)
	clone.Cells = slices.Clone(r.Cells)
	for i := range clone.Cells {
		clone.Cells[i].Text = bytes.Clone(r.Cells[i].Text)
	}
	return &clone
}

// IsEmpty reports whether every cell is blank.
func (r *Row) IsEmpty() bool { return r.firstFilled() < 0 }

// Filled counts the cells that are not blank.
func (r *Row) Filled() (count int) {
	for _, cell := range r.Cells {
		if !cell.IsBlank() {
			count++
		}
	}
	return count
}

// firstFilled returns the index of the first cell that is not blank, or -1.
func (r *Row) firstFilled() int {
	return slices.IndexFunc(r.Cells, func(cell infer.Value) bool { return !cell.IsBlank() })
}

// label returns the text of the first cell that is not blank.
func (r *Row) label() []byte { return infer.Trim(r.Cells[max(0, r.firstFilled())].Text) }

// excerpt shows the start of the row in a message.
func (r *Row) excerpt() string { return rowdata.Excerpt(r.label()) }

// text returns the row as the file has it or, if the file is not text, as a line of CSV.
func (r *Row) text() string {
	if r.Raw != nil {
		return string(r.Raw)
	}
	fields := make([]string, len(r.Cells))
	for i, cell := range r.Cells {
		fields[i] = string(cell.Text)
		if strings.ContainsAny(fields[i], ",\"\r\n") {
			fields[i] = `"` + strings.ReplaceAll(fields[i], `"`, `""`) + `"`
		}
	}
	return strings.Join(fields, ",")
}

func (r *Row) endsBlank() bool { return r.Cells[len(r.Cells)-1].IsBlank() }

func (r *Row) isComment() bool { return bytes.HasPrefix(r.Cells[0].Text, []byte("#")) }

var year = regexp.MustCompile(`^\s*(19|20)\d\d\s*$`)

// noValue matches what people type for a missing value, which is data and not a name or a unit.
var noValue = regexp.MustCompile(`^(?i)(#?n/?a|n\.a\.|nan|null|none|nil|unknown|missing|tbd|\\N|[-–—?.]*)$`)

func isTyped(cell infer.Value) bool { return cell.LooksLike() != rows.Text }

func isMissing(cell infer.Value) bool { return noValue.Match(infer.Trim(cell.Text)) }

// isWord reports whether a cell has text that is no number, date or boolean, and no sign of a missing one.
func isWord(cell infer.Value) bool { return !isTyped(cell) && !isMissing(cell) }

// looksLikeNames reports whether every cell could head a column: words, and after the first also years.
func (r *Row) looksLikeNames() bool {
	for i, cell := range r.Cells {
		if isTyped(cell) && (i == 0 || !year.Match(cell.Text)) {
			return false
		}
	}
	return true
}

// contrastsWith reports whether the row stands out as a header: one of its cells differs in type from the
// numbers, dates or booleans below it.
func (r *Row) contrastsWith(body []*Row) bool {
	for _, row := range body {
		for i := range min(len(r.Cells), len(row.Cells)) {
			if below := row.Cells[i].LooksLike(); below != rows.Text && below != r.Cells[i].LooksLike() {
				return true
			}
		}
	}
	return false
}

// namesYears reports whether the row has several years, each above numbers that are not years.
func (r *Row) namesYears(body []*Row) bool {
	years := 0
	for i, cell := range r.Cells {
		if year.Match(cell.Text) && isTypedColumn(body, i) && !isValue(cell, valuesOf(body, i)) {
			years++
		}
	}
	return years > 1
}

// valuesOf returns the cells of one column, less those that are blank or missing.
func valuesOf(body []*Row, column int) (values []infer.Value) {
	for _, row := range body {
		if column < len(row.Cells) && !isMissing(row.Cells[column]) {
			values = append(values, row.Cells[column])
		}
	}
	return values
}

// isTypedColumn reports whether a column has numbers, dates or booleans, and no text.
func isTypedColumn(body []*Row, column int) bool {
	typed := false
	for _, row := range body {
		switch {
		case column >= len(row.Cells):
		case isTyped(row.Cells[column]):
			typed = true
		case !isMissing(row.Cells[column]):
			return false
		}
	}
	return typed
}
