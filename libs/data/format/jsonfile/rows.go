package jsonfile

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A rowReader iterates over a table's rows. It implements [format.Rows] and [format.Quoter].
type rowReader struct {
	table   *table
	records *records
	columns []infer.Column
	reject  rows.Rejecter

	// These are by column. written has each value as the file has it, or nil, and cells has it as plain text.
	written, buffers, values [][]byte
	cells                    []infer.Value
	err                      error
}

func (t *table) openRows(reject rows.Rejecter) (*rowReader, error) {
	source, err := t.reader.open(t.file)
	if err != nil {
		return nil, err
	}
	r := &rowReader{table: t, records: source, columns: slices.Clone(t.opened), reject: reject}
	r.makeRoom()
	return r, nil
}

func (r *rowReader) makeRoom() {
	for len(r.cells) < len(r.table.keys) {
		r.cells = append(r.cells, infer.Value{})
		r.written = append(r.written, nil)
		r.buffers = append(r.buffers, nil)
		r.values = append(r.values, nil)
	}
}

func (r *rowReader) Columns() []rows.Column                    { return format.PlainColumns(described(r.columns)) }
func (r *rowReader) Values() [][]byte                          { return r.values }
func (r *rowReader) Position() rows.Position                   { return r.records.position() }
func (r *rowReader) PositionOf(row int) (rows.Position, error) { return r.table.PositionOf(row) }
func (r *rowReader) Text() string                              { return string(r.records.current) }
func (r *rowReader) Close() error                              { return r.records.Close() }

func (r *rowReader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

func (r *rowReader) Next() bool {
	for r.err == nil {
		var fault *rows.Error
		fault, r.err = r.readCells()
		if r.err == nil && fault == nil {
			fault, r.err = r.readValues()
		}
		switch {
		case r.err != nil:
		case fault == nil:
			return true
		case r.table.options.Reject == nil:
			r.err = fault
		default:
			r.err = r.reject(fault, r.Text())
		}
	}
	return false
}

func (r *rowReader) faultf(column, format string, args ...any) *rows.Error {
	fault := rows.ErrorAt(0, column, format, args...)
	fault.Position = r.Position()
	return fault
}

// readCells moves to the next row. It returns the fault of one that may be rejected.
func (r *rowReader) readCells() (fault *rows.Error, err error) {
	fault, err = r.records.next()
	if fault != nil || err != nil {
		return fault, err
	}
	object := r.records.current
	if object[0] != '{' {
		return r.faultf("", "a row must be an object, and %s is %s", rowdata.Excerpt(object), describe(jsontext.Value(object).Kind())), nil
	}
	clear(r.written)
	clear(r.cells)
	for m, i := (members{object}), 0; ; i++ {
		quoted, value := m.next()
		if quoted == nil {
			return nil, nil
		}
		if keys := r.table.keys; i >= len(keys) || keys[i].quoted != string(quoted) { // most objects have the same order
			i, err = r.columnOf(quoted)
			if err != nil {
				return nil, err
			}
		}
		if fault := r.setCell(i, value); fault != nil {
			return fault, nil
		}
	}
}

func (r *rowReader) columnOf(quoted []byte) (int, error) {
	text := unquote(new([]byte), quoted)
	if i, isKnown := r.table.byName[string(text)]; isKnown {
		return i, nil
	}
	defer r.makeRoom()
	return r.table.addKey(quoted, string(text))
}

func isNested(written []byte) bool {
	return len(written) > 0 && (written[0] == '{' || written[0] == '[')
}

func (r *rowReader) setCell(i int, written []byte) *rows.Error {
	if r.written[i] != nil {
		return r.faultf(r.table.keys[i].name, "the object has this key twice")
	}
	r.written[i] = written
	cell := &r.cells[i]
	switch written[0] {
	case 'n':
	case 't', 'f':
		cell.Text, cell.Type = written, rows.Boolean
	case '"':
		cell.Text, cell.Quoted = unquote(&r.buffers[i], written), true
		if len(cell.Text) != len(written)-len(`""`) && bytes.IndexByte(cell.Text, 0) >= 0 {
			return r.faultf(r.table.keys[i].name, "%s holds a NUL character, which no table can keep", rowdata.Excerpt(cell.Text))
		}
	case '{', '[':
		var err error
		r.buffers[i], err = jsontext.AppendFormat(r.buffers[i][:0], written, jsontext.PreserveRawStrings(true))
		if err != nil {
			return r.faultf(r.table.keys[i].name, "an object in %s has a key twice", rowdata.Excerpt(written))
		}
		cell.Text, cell.Literal = r.buffers[i], true
	default:
		return r.setNumber(i, written)
	}
	return nil
}

// setNumber keeps every digit.
func (r *rowReader) setNumber(i int, written []byte) *rows.Error {
	cell := &r.cells[i]
	cell.Text, cell.Type = written, rows.Integer
	hasExponent := false
	for _, c := range written {
		if c == '.' || c > '9' {
			cell.Type = rows.Decimal
			hasExponent = hasExponent || c != '.'
		}
	}
	if hasExponent {
		var ok bool
		cell.Text, ok = rows.PlainNumber(written)
		if !ok {
			return r.faultf(r.table.keys[i].name, "%s has too many digits to write out", rowdata.Excerpt(written))
		}
	}
	const sureDigits = 18
	if cell.Type == rows.Integer && len(written) > sureDigits {
		if _, fits := rows.WholeNumber(written); !fits {
			cell.Type = rows.Decimal
		}
	}
	return nil
}

// readValues gives each cell the form of its column's type.
func (r *rowReader) readValues() (fault *rows.Error, _ error) {
	for i := range r.columns {
		column, cell, written := &r.columns[i], r.cells[i], r.written[i]
		switch {
		case cell.Text == nil:
			r.values[i] = nil
			continue
		case column.Type == rows.JSON:
			r.values[i] = r.asJSON(cell, written)
			continue
		case cell.Literal && r.table.guessed && !r.table.keys[i].hasGivenType && !r.table.keys[i].isJSON:
			return nil, format.ErrGuessBroken // the column has a nested value after all
		}
		if cell.Quoted && !r.table.keys[i].hasGivenType && (column.Type.IsNumber() || column.Type == rows.Boolean) {
			cell.Literal = true
		}
		var complaint string
		r.values[i], complaint = column.Read(cell)
		if complaint != "" {
			return r.judge(column.Refusal(cell, 1, complaint))
		}
	}
	return nil, nil
}

func (r *rowReader) asJSON(cell infer.Value, written []byte) []byte {
	switch {
	case isNested(written):
		return cell.Text
	case slices.Contains(r.table.options.Nulls, string(cell.Text)):
		return nil
	default:
		return written
	}
}

// judge says whether a value that cannot be read is a fault of its row, or ends the rows.
func (r *rowReader) judge(refusal error) (fault *rows.Error, _ error) {
	if misfit := r.table.misfit(r); misfit != nil {
		return misfit, nil // the row took no part in finding the types, so its other values need not fit them
	}
	fault, isOwn := errors.AsType[*rows.Error](refusal)
	if !isOwn {
		return nil, refusal
	}
	fault.Position = r.Position()
	return fault, nil
}
