package csvfile

import (
	"errors"
	"io"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A rowReader iterates over a file's data rows.
type rowReader struct {
	io.Closer
	table   *Table
	records *records
	plan    plan
	values  [][]byte
	buffer  []byte // backs the values that are not slices of the record
	line    int
	err     error
}

func (r *rowReader) Columns() []rows.Column { return format.PlainColumns(r.plan.kept()) }

// Values returns the current row, with each value in the canonical text form of its [rows.Type], and nil for NULL.
// The values are valid until the next call of Next.
func (r *rowReader) Values() [][]byte { return r.values }

// Position returns the line on which the current row starts.
func (r *rowReader) Position() rows.Position { return rows.Position{Line: r.line} }

// Err returns the error that ended the rows early, if one did.
func (r *rowReader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// Next moves to the next row, and reports whether there is one.
func (r *rowReader) Next() bool {
	if r.err == nil {
		r.err = r.next()
	}
	return r.err == nil
}

func (r *rowReader) next() error {
	row, err := r.records.next()
	if err != nil {
		return err
	}
	r.line = row.line
	r.values = r.values[:0]
	r.buffer = r.buffer[:0]
	for i, f := range row.fields {
		c := &r.plan.columns[i]
		var value []byte
		switch text := trim(f.text); {
		case r.records.settings.isNull(text):
		case len(text) == 0:
			if c.Type != rows.Text {
				break
			}
			// "" is an empty string, unless the file quotes every field: then it is NULL.
			isEmptyText := f.quoted && !(r.records.quotesAll && row.allQuoted())
			if len(f.text) > 0 || isEmptyText {
				value = f.text
			}
		case c.Empty:
			return r.typeError(c, text, "was not there a moment ago; did the file change while it was read?")
		case c.Type == rows.Text:
			if cause := r.records.invalidText(f.text); cause != "" {
				return &rows.Error{Position: rows.Position{Line: r.line}, Column: c.Name, Cause: cause}
			}
			value = f.text
		case f.wasEscaped && c.origin == inferred:
			return r.typeError(c, text, "is marked as text")
		default:
			start := len(r.buffer)
			var complaint string
			r.buffer, complaint = c.appendValue(r.buffer, text)
			if complaint != "" {
				return r.typeError(c, text, complaint)
			}
			value = r.buffer[start:]
		}
		if !c.omitted {
			r.values = append(r.values, value)
		}
	}
	return nil
}

func (r *rowReader) typeError(c *columnPlan, text []byte, complaint string) error {
	if r.plan.guessed {
		return format.ErrGuessBroken
	}
	refusal := errorAt(r.line, c.Name, "%s %s", rowdata.Excerpt(text), complaint)
	if c.origin == existing || c.origin == widening {
		refusal.Cause += "; the table's column has that type (see `columns`)"
		refusal.WrongType = true
	}
	return refusal
}

func (r *rowReader) PositionOf(row int) (rows.Position, error) { return r.table.PositionOf(row) }

// appendValue appends the spelling of a value that is not text, or says what
// is wrong with it.
func (c *columnPlan) appendValue(dst, text []byte) (_ []byte, complaint string) {
	switch c.Type {
	case rows.Boolean:
		value, ok := rows.ParseBoolean(text)
		if !ok || c.origin == inferred && !isBoolean(text) {
			return dst, "is not a boolean"
		}
		return strconv.AppendBool(dst, value), ""
	case rows.Integer, rows.Decimal:
		return c.appendNumber(dst, text)
	default:
		return c.appendDateTime(dst, text)
	}
}

func (c *columnPlan) appendNumber(dst, text []byte) (_ []byte, complaint string) {
	start, mark := len(dst), c.mark
	if mark == 0 {
		mark = '.'
	}
	dst, form, ok := appendNumber(dst, text, mark)
	switch {
	case !ok || c.mark == 0 && form&punctuated != 0:
		return dst, "is not a number (if it means no value, list it in `nulls`)"
	case c.origin != declared && form&decorated != 0, c.origin == inferred && form&long != 0:
		return dst, "looks like a code, and would change if stored as " + c.Type.String()
	case c.Type == rows.Decimal || form&(fractional|long) == 0:
		return dst, ""
	}
	whole, ok := rows.WholeNumber(dst[start:])
	if !ok || c.origin == inferred {
		return dst, "is not an integer of up to 64 bits"
	}
	return dst[:start+len(whole)], ""
}

func (c *columnPlan) appendDateTime(dst, text []byte) (_ []byte, complaint string) {
	m, ok := parseDateTime(text, c.dates)
	switch {
	case !ok && len(m.fraction) > 6:
		return dst, "is finer than the microseconds of a " + c.Type.String()
	case !ok:
		return dst, "is not a " + c.Type.String() + " (see `date_format`; if it means no value, list it in `nulls`)"
	case m.kind == rows.TimestampTZ && c.Type != rows.TimestampTZ:
		return dst, "would lose its time zone as a " + c.Type.String()
	case c.Type == rows.Date && m.kind != rows.Date && (c.origin == inferred || !m.isMidnight()):
		return dst, "would lose its time of day as a date"
	case c.Type == rows.TimestampTZ && m.kind != rows.TimestampTZ && (c.origin == inferred || c.origin == widening):
		return dst, "has no time zone"
	}
	return m.appendAs(dst, c.Type), ""
}
