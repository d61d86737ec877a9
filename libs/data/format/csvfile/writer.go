package csvfile

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/grid/gridspec"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// WriteOptions say how a file is written. The zero value writes a header, commas and decimal points. Such a file
// loads back unchanged, and a spreadsheet runs none of its text as a formula.
type WriteOptions struct {
	// Delimiter and Decimal are as in [ReadOptions]. A decimal comma goes with semicolons by default.
	Delimiter, Decimal string
	// KeepFormulas omits the apostrophe before text that looks like a formula. It is for files that a program reads.
	KeepFormulas bool
	// Bare is for a program that already knows the columns. There is no header, every value is quoted but otherwise
	// unchanged, and NULL is an empty field. It overrides every option but Delimiter.
	Bare bool
}

// MixedRows have both numbers and text in one column, as a cube's cells do.
type MixedRows interface {
	rows.Reader
	// Types returns those of the current row's values.
	Types() []rows.Type
}

// NewWriter returns a CSV writer, or an error that names the first invalid option. The writer also accepts
// [MixedRows].
func NewWriter(options WriteOptions) (format.Writer, error) {
	s, err := ReadOptions{Delimiter: options.Delimiter, Fields: gridspec.Fields{Decimal: options.Decimal}}.settings()
	if err != nil {
		return nil, err
	}
	w := writer{WriteOptions: options, delimiter: cmp.Or(s.delimiter, ','), mark: cmp.Or(s.Style.Mark, '.')}
	if s.delimiter == 0 && w.mark == ',' {
		w.delimiter = ';'
	}
	return w, nil
}

type writer struct {
	WriteOptions
	delimiter byte
	mark      byte
	// types are those of the row that is being written.
	types []rows.Type
}

// Write works on its own copy of w, so a writer may serve many files.
func (w writer) Write(file io.Writer, source rows.Reader) error {
	out := bufio.NewWriterSize(file, 64<<10)
	columns := source.Columns()
	w.types = make([]rows.Type, len(columns))
	appendRow := w.appendBareRow
	if !w.Bare {
		appendRow = w.appendRow
		names := make([][]byte, len(columns))
		for i, c := range columns {
			names[i] = []byte(c.Name)
		}
		_, _ = out.Write(appendRow(nil, names)) // the next write, or Flush, reports a failure
	}
	for i, c := range columns {
		w.types[i] = c.Type
	}
	mixed, isMixed := source.(MixedRows)
	for source.Next() {
		if isMixed {
			w.types = mixed.Types()
		}
		if _, err := out.Write(appendRow(out.AvailableBuffer(), source.Values())); err != nil {
			return err
		}
	}
	if err := source.Err(); err != nil {
		return err
	}
	return out.Flush()
}

func (w *writer) appendBareRow(line []byte, values [][]byte) []byte {
	for _, value := range values {
		if value != nil {
			line = appendQuoted(line, value, false)
		}
		line = append(line, w.delimiter)
	}
	return endLine(line)
}

// endLine replaces a line's trailing delimiter with a newline.
func endLine(line []byte) []byte { return append(line[:max(0, len(line)-1)], '\n') }

// appendRow formats one row, with its newline, into line, which must be empty.
func (w *writer) appendRow(line []byte, values [][]byte) []byte {
	escaped, filled := false, false
	for i, value := range values {
		escaped = escaped || !w.KeepFormulas && needsEscape(value) && !w.isNumber(i, value)
		filled = filled || value != nil
	}
	for i, value := range values {
		switch {
		case value == nil:
		case w.isNumber(i, value):
			line = w.appendNumber(line, value, escaped)
		case escaped || needsQuotes(value, w.delimiter):
			line = appendQuoted(line, value, escaped && needsEscape(value))
		default:
			line = append(line, value...)
		}
		line = append(line, w.delimiter)
	}
	if !filled && len(values) > 0 {
		line = w.markNulls(line)
	}
	return endLine(line)
}

// isNumber reports whether a value is written as a number. -Infinity is not, since a spreadsheet takes it for a
// formula.
func (w *writer) isNumber(column int, value []byte) bool {
	return w.types[column].IsNumber() && len(value) > 0 && value[len(value)-1]-'0' < 10
}

// markNulls adds a marker to a row that is all NULL, so that a reader does not skip it as an empty line.
func (w *writer) markNulls(delimiters []byte) []byte {
	if i := slices.IndexFunc(w.types, func(t rows.Type) bool { return t.Inferred() != rows.Text }); i >= 0 {
		return slices.Insert(delimiters, i, '"', '"')
	}
	return slices.Insert(delimiters, 0, '"', formulaEscape, '"')
}

func (w *writer) appendNumber(line, number []byte, quoted bool) []byte {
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

func appendQuoted(line, text []byte, escaped bool) []byte {
	line = append(line, '"')
	if escaped {
		line = append(line, formulaEscape)
	}
	for quote := bytes.IndexByte(text, '"'); quote >= 0; quote = bytes.IndexByte(text, '"') {
		line = append(append(line, text[:quote+1]...), '"')
		text = text[quote+1:]
	}
	return append(append(line, text...), '"')
}

// special has the bytes that make a field need quotes. It includes every common delimiter, so that a program which
// splits on a different one does not find a formula after it.
var special = [256]bool{'"': true, '\r': true, '\n': true, ',': true, ';': true, '\t': true, '|': true}

func needsQuotes(text []byte, delimiter byte) bool {
	for _, c := range text {
		if special[c] || c == delimiter {
			return true
		}
	}
	return len(text) == 0 || len(infer.Trim(text)) != len(text)
}
