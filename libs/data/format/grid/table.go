package grid

import (
	"errors"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Table is an inspected sheet: its columns, with their types. It implements [format.Table].
type Table struct {
	sheet    Sheet
	settings Settings
	options  format.Options
	survey   *infer.Survey
	columns  []infer.Column
	// omitted marks the columns that are empty and unnamed, as a trailing delimiter leaves one.
	omitted []bool
	// opened is the columns with the types that they were last opened with.
	opened []infer.Column
}

// Inspect reads a sheet's first rows or, if the options ask for it, all, to find the types of its columns.
func Inspect(sheet Sheet, settings Settings, options format.Options) (*Table, error) {
	t := &Table{sheet: sheet, settings: settings, options: options, survey: infer.NewSurvey(inferOptions(sheet, settings, options))}
	b, err := t.openBody()
	if err != nil {
		return nil, err
	}
	defer b.close()
	t.survey.Add(b.names...)
	if err := t.survey.CheckDeclared(); err != nil {
		return nil, err
	}
	t.columns, err = t.plan(b)
	if err != nil {
		return nil, err
	}
	for i, c := range t.columns {
		t.omitted = append(t.omitted, c.Empty && b.unnamed[i])
	}
	t.opened = t.columns
	return t, nil
}

func (t *Table) plan(b *body) ([]infer.Column, error) {
	for n := 0; t.options.WholeFile || n < t.settings.GuessRows; n++ {
		row, fault, err := b.next()
		if errors.Is(err, io.EOF) {
			return t.survey.Plan()
		}
		if err != nil {
			return nil, err
		}
		if fault != nil || t.misfit(row) != nil {
			continue
		}
		for i, cell := range row.Cells {
			t.survey.Observe(i, cell, row.Line)
		}
	}
	return t.survey.Guess()
}

// misfit returns the fault for which a row is rejected whatever the other rows hold, or nil.
func (t *Table) misfit(row *Row) *rows.Error {
	if t.options.Reject == nil {
		return nil
	}
	for i, cell := range row.Cells {
		if fault := t.survey.Misfit(i, cell, row.Line); fault != nil {
			return fault
		}
	}
	return nil
}

// Columns implements [format.Table].
func (t *Table) Columns() []format.Column { return t.kept(t.columns) }

func (t *Table) kept(all []infer.Column) (columns []format.Column) {
	for i, c := range all {
		if !t.omitted[i] {
			columns = append(columns, c.Column)
		}
	}
	return columns
}

// Layout implements [format.Table].
func (t *Table) Layout() string { return t.sheet.Description }

// Open implements [format.Table]. The rows are also a [format.Quoter].
func (t *Table) Open(types []rows.Type) (format.Rows, error) {
	t.opened = slices.Clone(t.columns)
	for i := range t.opened {
		if !t.omitted[i] {
			t.opened[i].Type = types[0]
			types = types[1:]
		}
	}
	return t.openRows(t.options.Reject)
}

// PositionOf reads the file again to find the line on which a row starts. Rows that were rejected do not count.
func (t *Table) PositionOf(row int) (rows.Position, error) {
	source, err := t.openRows(func(*rows.Error, string) error { return nil })
	if err != nil {
		return rows.Position{}, err
	}
	return format.Seek(source, row)
}
