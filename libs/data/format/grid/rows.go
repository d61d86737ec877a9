package grid

import (
	"errors"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A rowReader iterates over a table's data rows. It implements [format.Rows] and [format.Quoter].
type rowReader struct {
	table   *Table
	body    *body
	columns []infer.Column
	reject  rows.Rejecter
	row     *Row
	line    int
	values  [][]byte
	err     error
}

func (t *Table) openRows(reject rows.Rejecter) (format.Rows, error) {
	b, err := t.openBody()
	if err != nil {
		return nil, err
	}
	return &rowReader{table: t, body: b, columns: slices.Clone(t.opened), reject: reject}, nil
}

func (r *rowReader) Columns() []rows.Column                    { return format.PlainColumns(r.table.kept(r.columns)) }
func (r *rowReader) Values() [][]byte                          { return r.values }
func (r *rowReader) Position() rows.Position                   { return rows.Position{Line: r.line} }
func (r *rowReader) PositionOf(row int) (rows.Position, error) { return r.table.PositionOf(row) }
func (r *rowReader) Text() string                              { return r.row.text() }
func (r *rowReader) Close() error                              { return r.body.source.Close() }

func (r *rowReader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

func (r *rowReader) Next() bool {
	for r.err == nil {
		var fault *rows.Error
		fault, r.err = r.read()
		if r.err == nil && fault == nil {
			return true
		}
		if r.err == nil {
			r.err = r.reject(fault, r.Text())
		}
	}
	return false
}

// read moves to the next row. It returns the fault of one that is to be rejected.
func (r *rowReader) read() (fault *rows.Error, _ error) {
	row, fault, err := r.body.next()
	if err != nil {
		return nil, err
	}
	r.row = row
	r.line = row.Line
	if fault != nil {
		return fault, nil
	}
	r.values = r.values[:0]
	for i, cell := range row.Cells {
		value, complaint := r.columns[i].Read(cell)
		if complaint != "" {
			return r.judge(r.columns[i].Refusal(cell, row.Line, complaint))
		}
		if !r.table.omitted[i] {
			r.values = append(r.values, value)
		}
	}
	return nil, nil
}

// judge says whether a value that cannot be read costs its row, or ends the rows.
func (r *rowReader) judge(refusal error) (fault *rows.Error, _ error) {
	if r.table.options.Reject == nil {
		return nil, refusal
	}
	if misfit := r.table.misfit(r.row); misfit != nil {
		return misfit, nil // the row took no part in finding the types, so its other values need not fit them
	}
	if own, isOwn := errors.AsType[*rows.Error](refusal); isOwn {
		return own, nil
	}
	return nil, refusal
}
