package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Writer writes rows that [Read] gives back as they were, and that a spreadsheet does not run.
type Writer struct {
	// KeepFormulas leaves text that starts as a formula does without its guard, for a program to read.
	KeepFormulas bool

	out       *bufio.Writer
	delimiter byte
	mark      byte
	types     []rows.Type
}

// NewWriter takes a delimiter and a decimal mark as [Options] does. By default they are a comma
// and a point, and a decimal comma goes with semicolons.
func NewWriter(out io.Writer, delimiter, decimal string) (*Writer, error) {
	s, err := Options{Delimiter: delimiter, Decimal: decimal}.settings()
	if err != nil {
		return nil, err
	}
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), delimiter: cmp.Or(s.delimiter, ','), mark: cmp.Or(s.mark, '.')}
	if s.delimiter == 0 && w.mark == ',' {
		w.delimiter = ';'
	}
	return w, nil
}

// Header writes the columns' names. It comes before any Row.
func (w *Writer) Header(columns []rows.Column) error {
	names := make([][]byte, len(columns))
	for i, c := range columns {
		names[i] = []byte(c.Name)
	}
	w.types = make([]rows.Type, len(columns))
	err := w.Row(names)
	for i, c := range columns {
		w.types[i] = c.Type
	}
	return err
}

// Retype changes the type of a column for the rows that follow, as one of both numbers and text needs.
func (w *Writer) Retype(column int, t rows.Type) { w.types[column] = t }

// Row writes values that are spelled as their [rows.Type] shows, with nil for no value.
func (w *Writer) Row(values [][]byte) error {
	guarded, filled := false, false
	for i, value := range values {
		guarded = guarded || !w.KeepFormulas && needsGuard(value) && !w.isNumber(i, value)
		filled = filled || value != nil
	}
	line := w.out.AvailableBuffer()
	for i, value := range values {
		switch {
		case value == nil:
		case w.isNumber(i, value):
			line = w.appendNumber(line, value, guarded)
		case guarded || needsQuotes(value, w.delimiter):
			line = appendQuoted(line, value, guarded && needsGuard(value))
		default:
			line = append(line, value...)
		}
		line = append(line, w.delimiter)
	}
	if !filled && len(values) > 0 {
		line = w.markNulls(line)
	}
	_, err := w.out.Write(append(line[:max(0, len(line)-1)], '\n'))
	return err
}

// isNumber leaves out -Infinity, which a spreadsheet takes for a formula.
func (w *Writer) isNumber(column int, value []byte) bool {
	return w.types[column].IsNumber() && len(value) > 0 && isDigit(value[len(value)-1])
}

// markNulls keeps a row with no value from being passed over as an empty one.
func (w *Writer) markNulls(delimiters []byte) []byte {
	if i := slices.IndexFunc(w.types, func(t rows.Type) bool { return t.Inferred() != rows.Text }); i >= 0 {
		return slices.Insert(delimiters, i, '"', '"')
	}
	return slices.Insert(delimiters, 0, '"', guard, '"')
}

// Flush writes what is still held back.
func (w *Writer) Flush() error { return w.out.Flush() }

func (w *Writer) appendNumber(line, number []byte, quoted bool) []byte {
	start := len(line)
	line = append(line, number...)
	if w.mark != '.' {
		if point := bytes.IndexByte(number, '.'); point >= 0 {
			line[start+point] = w.mark
		}
	}
	if quoted || bytes.IndexByte(line[start:], w.delimiter) >= 0 {
		return append(slices.Insert(line, start, '"'), '"')
	}
	return line
}

func appendQuoted(line, text []byte, guarded bool) []byte {
	line = append(line, '"')
	if guarded {
		line = append(line, guard)
	}
	for quote := bytes.IndexByte(text, '"'); quote >= 0; quote = bytes.IndexByte(text, '"') {
		line = append(append(line, text[:quote+1]...), '"')
		text = text[quote+1:]
	}
	return append(append(line, text...), '"')
}

// special has every usual delimiter, so that a program that splits at another finds no formula after it.
var special = [256]bool{'"': true, '\r': true, '\n': true, ',': true, ';': true, '\t': true, '|': true}

// quotedByHabit reports whether every field has quotes, though one needs none and none has a guard.
func (r record) quotedByHabit(delimiter byte) bool {
	return r.allQuoted() && !slices.ContainsFunc(r.fields, field.isGuarded) &&
		slices.ContainsFunc(r.fields, func(f field) bool { return !needsQuotes(f.text, delimiter) })
}

func needsQuotes(text []byte, delimiter byte) bool {
	for _, c := range text {
		if special[c] || c == delimiter {
			return true
		}
	}
	return len(text) == 0 || len(trim(text)) != len(text)
}
