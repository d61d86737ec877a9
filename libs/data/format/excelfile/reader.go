package excelfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

type reader struct {
	settings  grid.Settings
	sheetName string
}

// An inspection finds the table on one sheet.
type inspection struct {
	settings grid.Settings
	options  format.Options
	workbook *workbook
	sheet    sheet
	cells    cellOptions
	// sample has the first rows, from column A on.
	sample []*grid.Row
	// span is the columns in which the rows that were looked at have values.
	span span
}

// A span is some columns of a sheet, from left up to right.
type span struct{ left, right int }

func (s *span) include(row *grid.Row) {
	first := max(0, slices.IndexFunc(row.Cells, func(cell infer.Value) bool { return !cell.IsBlank() }))
	if s.right == 0 || first < s.left {
		s.left = first
	}
	s.right = max(s.right, len(row.Cells))
}

// frame returns a row's cells within the span, of which it may have to add some.
func (s span) frame(cells []infer.Value) []infer.Value {
	for len(cells) < s.right {
		cells = append(cells, infer.Value{})
	}
	return cells[s.left:s.right]
}

func (r reader) Inspect(file archive.File, options format.Options) (format.Table, error) {
	w, err := openWorkbook(file.Plain)
	if err != nil {
		return nil, err
	}
	picked, err := w.pick(r.sheetName)
	if err != nil {
		return nil, err
	}
	i := &inspection{settings: r.settings, options: options, workbook: w, sheet: picked, cells: cellOptions{nulls: options.Nulls}}
	if err := i.readSample(); err != nil {
		return nil, err
	}
	table, err := i.findTable()
	if !errors.Is(err, format.ErrGuessBroken) || !options.WholeFile {
		return table, err
	}
	if err := i.measureSheet(); err != nil { // a later row is wider than the first ones
		return nil, err
	}
	return i.findTable()
}

// visit shows the rows, from the first that may belong to the table, until see returns false.
func (i *inspection) visit(see func(*sheetScanner, *grid.Row) bool) error {
	scanner, err := i.workbook.openSheet(i.sheet, i.cells)
	if err != nil {
		return err
	}
	defer scanner.Close()
	for {
		row, err := scanner.Scan()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || row.Line >= i.settings.StartLine() && !see(scanner, row) {
			return err
		}
	}
}

func (i *inspection) readSample() error {
	size, hasResults := 0, false
	err := i.visit(func(scanner *sheetScanner, row *grid.Row) bool {
		i.sample = append(i.sample, row.Clone())
		i.span.include(row)
		size += len(scanner.texts)
		hasResults = scanner.hasResults
		const maxCells = 1 << 18
		return len(i.sample) < grid.SampleRows && size < maxRowBytes && len(i.sample)*i.span.right < maxCells
	})
	i.cells.distrustsZeros = i.workbook.awaitsCalculation && !hasResults
	return err
}

func (i *inspection) measureSheet() error {
	return i.visit(func(_ *sheetScanner, row *grid.Row) bool {
		i.span.include(row)
		return true
	})
}

func (i *inspection) findTable() (format.Table, error) {
	framed := make([]*grid.Row, len(i.sample))
	for n, row := range i.sample {
		framed[n] = &grid.Row{Line: row.Line, AfterGap: row.AfterGap, Cells: i.span.frame(row.Cells)}
	}
	layout, err := grid.FindLayout(framed, &i.settings, i.options.Nulls)
	if err != nil {
		return nil, err
	}
	within, rejectsStrays := i.span, i.rejectsStrays(i.sample[layout.Above:])
	if rejectsStrays {
		within.right = len(i.sample[layout.Above].Cells)
		layout.Width = within.right - within.left
	}
	return grid.Inspect(grid.Sheet{
		Layout:      layout,
		Description: fmt.Sprintf("whose table starts on row %d of the sheet %q", layout.FirstLine, i.sheet.name),
		Open: func() (grid.Source, error) {
			scanner, err := i.workbook.openSheet(i.sheet, i.cells)
			return &tableRows{sheetScanner: scanner, span: within, firstLine: layout.FirstLine, rejectsStrays: rejectsStrays}, err
		},
	}, i.settings, i.options)
}

// rejectsStrays reports whether a value right of the last heading costs its row, as a field too many does in CSV.
// Otherwise it gets a column with a made-up name.
func (i *inspection) rejectsStrays(table []*grid.Row) bool {
	if i.options.Reject == nil || i.settings.NoHeader || len(table) == 0 {
		return false
	}
	for name := range i.options.Rename {
		if strings.HasPrefix(name, "column_") {
			return false
		}
	}
	wider := 0
	for _, row := range table[1:] {
		if len(row.Cells) > len(table[0].Cells) {
			wider++
		}
	}
	return 2*wider < len(table)
}

// tableRows is the [grid.Source] of a sheet. Its rows have the cells of a span.
type tableRows struct {
	*sheetScanner
	span          span
	firstLine     int
	rejectsStrays bool
	framed        grid.Row
}

func (t *tableRows) Scan() (*grid.Row, error) {
	row, err := t.sheetScanner.Scan()
	for err == nil && row.Line < t.firstLine {
		row, err = t.sheetScanner.Scan()
	}
	if err != nil {
		return nil, err
	}
	t.framed = *row
	stray := t.strayCell(row.Cells)
	if stray < 0 {
		row.Cells = slices.Grow(row.Cells, max(0, t.span.right-len(row.Cells)))
		t.framed.Cells = t.span.frame(row.Cells)
		if row.Fault != nil {
			row.Fault.Cell -= t.span.left
		}
		return &t.framed, nil
	}
	fault := rows.ErrorAt(row.Line, "", "%s in cell %s has no heading; to load its column, name that in `rename`, as in {column_%d: note}",
		rowdata.Excerpt(row.Cells[stray].Text), cellName(row.Line, stray), stray-t.span.left+1)
	t.framed.Fault = &grid.Fault{Error: *fault, BreaksGuess: !t.rejectsStrays || stray < t.span.left}
	return &t.framed, nil
}

// strayCell returns the index of a value outside the span, or -1.
func (t *tableRows) strayCell(cells []infer.Value) int {
	for i := range cells {
		if (i < t.span.left || i >= t.span.right) && !cells[i].IsBlank() {
			return i
		}
	}
	return -1
}
