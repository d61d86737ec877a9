package sqldb

import (
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

const (
	// previewRows is how many rows of a result the log shows.
	previewRows    = 10
	previewColumns = 12
	previewWidth   = 40 // of one cell
	// previewBytes is how much of a value is looked at.
	previewBytes = 4096
)

// A Preview is a [RowSink] that keeps the first rows, to show as a table in the log.
type Preview struct {
	// Redact, if set, hides secrets in a value. It has to come before the value is
	// cut short, after which the log would no longer know them.
	Redact func(string) string

	columns int
	cells   [][]string // the header first
	numeric [previewColumns]bool
}

// Columns implements [RowSink].
func (p *Preview) Columns(names []string) {
	header := make([]string, min(len(names), previewColumns))
	for i := range header {
		header[i] = p.cell(names[i])
	}
	p.columns = len(names)
	p.cells = [][]string{header}
}

// Row implements [RowSink].
func (p *Preview) Row(row Row) {
	if p.columns == 0 || len(p.cells) > previewRows {
		return
	}
	cells := make([]string, len(p.cells[0]))
	for i := range cells {
		cells[i], p.numeric[i] = "NULL", row.IsNumber(i)
		if text := row.Text(i); text != nil {
			cells[i] = p.cell(string(text[:min(len(text), previewBytes)]))
		}
	}
	p.cells = append(p.cells, cells)
}

// cell makes a value fit on one line, with nothing that a terminal would act on.
func (p *Preview) cell(text string) string {
	if p.Redact != nil {
		text = p.Redact(text)
	}
	return texttable.Cell(text, previewWidth)
}

// HasColumns reports whether the statement was one that returns rows.
func (p *Preview) HasColumns() bool { return p.columns > 0 }

// Format draws the table, and below it the size of the whole result, which has total rows.
func (p *Preview) Format(total int64) string {
	lines := texttable.Lines(p.cells, p.numeric[:])
	for i := range lines {
		lines[i] = record.RowPrefix + lines[i]
	}
	size := CountRows(total)
	if total > previewRows {
		size = fmt.Sprintf("the first %d of %s", previewRows, size)
	}
	if p.columns > previewColumns {
		size += fmt.Sprintf("; the first %d of %d columns", previewColumns, p.columns)
	}
	return strings.Join(append(lines, "("+size+")"), "\n")
}

// CountRows describes a number of rows.
func CountRows(n int64) string { return texttable.Count(n, "row") }
