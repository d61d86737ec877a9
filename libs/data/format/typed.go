package format

import (
	"io"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Typed is the [Reader] of a format whose files state their own types, so that nothing is inferred.
// The function opens a file's rows, which count from 1. Typed sees to the [Options].
type Typed func(file archive.File) (Rows, error)

// Inspect implements [Reader].
func (open Typed) Inspect(file archive.File, options Options) (Table, error) {
	t := &typedTable{open: open, file: file, options: options}
	source, err := t.rows()
	if err != nil {
		return nil, err
	}
	for _, c := range source.Columns() {
		t.columns = append(t.columns, Column{Column: c})
	}
	return t, source.Close()
}

type typedTable struct {
	rows.Counter
	open    Typed
	file    archive.File
	options Options
	columns []Column
}

// WithCloser makes [Rows] of a reader, and of what must be closed after it.
func WithCloser(source rows.Reader, closer io.Closer) Rows {
	return struct {
		rows.Reader
		io.Closer
	}{source, closer}
}

func (t *typedTable) rows() (Rows, error) {
	opened, err := t.open(t.file)
	if err != nil {
		return nil, err
	}
	renamed, err := rows.Rename(rows.WithNulls(opened, t.options.Nulls), t.options.Rename)
	if err != nil {
		_ = opened.Close() // nothing was written
		return nil, err
	}
	return WithCloser(renamed, opened), nil
}

func (t *typedTable) Columns() []Column { return t.columns }

func (t *typedTable) Layout() string { return "" }

func (t *typedTable) Open(types []rows.Type) (Rows, error) {
	source, err := t.rows()
	if err != nil {
		return nil, err
	}
	targets := make([]rows.Target, len(types))
	for i, c := range t.columns {
		targets[i] = rows.Target{Column: rows.Column{Name: c.Name, Type: types[i]}, Limits: rows.Limits{Special: true}}
	}
	return WithCloser(rows.ConvertOrReject(source, targets, t.options.Reject), source), nil
}
