package csvfile

import (
	"bytes"
	"errors"
	"io"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// scanner splits text into records. Unlike encoding/csv, it bounds a record's
// size, accepts CR as a line end, keeps line ends inside quotes as they are,
// tells "" from an empty field, and does not allocate for each record.
type scanner struct {
	source io.Reader
	dialect
	stops     [256]bool // the bytes that end an unquoted field
	buffer    []byte
	pending   []byte // the bytes not yet scanned: first from the head, and then from buffer
	drained   bool   // source has no more
	line      int    // the line that pending starts on
	row       grid.Row
	unescaped []byte
	// spansLines says that the latest record has a line end inside a field.
	spansLines bool
}

// A dialect is how fields are told apart.
type dialect struct {
	delimiter byte
	escape    byte // 0 if only doubling escapes a quote
}

// errShort says that a record runs past the bytes read so far.
var errShort = errors.New("record is incomplete")

// newScanner returns a scanner that reads the file's head in place, so that a small file needs no buffer.
func newScanner(text decoded, d dialect) *scanner {
	s := &scanner{source: text.rest, pending: text.head, drained: text.rest == nil, dialect: d, line: 1}
	s.stops[d.delimiter] = true
	s.stops['\n'] = true
	s.stops['\r'] = true
	return s
}

// scan returns the next record, or io.EOF. Its bytes last until the next scan.
// In place of a malformed record it returns that record's first line, with a fault.
func (s *scanner) scan() (*grid.Row, error) {
	for {
		if len(s.pending) == 0 && s.drained {
			return nil, io.EOF
		}
		end, lines, err := s.split(s.pending)
		if err == nil {
			s.row.Line = s.line
			s.row.Raw = s.pending[:end]
			s.row.Fault = nil
			s.advance(end, lines)
			return &s.row, nil
		}
		if errors.Is(err, errShort) {
			err = s.fill()
		}
		if malformed, isMalformed := errors.AsType[*rows.Error](err); isMalformed {
			return s.scanMalformed(malformed)
		}
		if err != nil {
			return nil, err
		}
	}
}

// advance moves past a record that ends there, and past its line end.
func (s *scanner) advance(end, lines int) {
	s.pending = s.pending[end+lineEndSize(s.pending[end:]):]
	s.line += lines
}

func (s *scanner) scanMalformed(cause *rows.Error) (*grid.Row, error) {
	row, err := s.scanLine()
	if err != nil {
		return nil, cause
	}
	if s.escape == 0 && bytes.Contains(row.Raw, []byte(`\"`)) {
		suggestEscape(cause)
	}
	// With a quote left open, nobody can tell where the record ends.
	quotes := bytes.Count(row.Raw, []byte(`"`))
	row.Fault = &grid.Fault{Error: *cause, OfFile: quotes%2 == 1 || cause.Fix != nil || s.spansLines}
	return row, nil
}

// scanLine returns the next line as one field, whatever quotes it holds, or io.EOF.
func (s *scanner) scanLine() (*grid.Row, error) {
	for {
		end := bytes.IndexAny(s.pending, "\r\n")
		if end < 0 {
			end = len(s.pending)
		}
		if len(s.pending) == 0 && s.drained {
			return nil, io.EOF
		}
		if end+1 < len(s.pending) || s.drained {
			s.row = grid.Row{Line: s.line, Raw: s.pending[:end], Cells: append(s.row.Cells[:0], infer.Value{Text: s.pending[:end]})}
			s.advance(end, 1)
			return &s.row, nil
		}
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
}

// skipTo discards whole lines until the given one.
func (s *scanner) skipTo(line int) error {
	for s.line < line {
		_, err := s.scanLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) fill() error {
	if s.buffer == nil {
		s.buffer = make([]byte, headBytes)
	}
	if len(s.pending) == len(s.buffer) {
		if len(s.buffer) >= MaxRecordBytes {
			return rows.ErrorAt(s.line, "", "the record that starts here is longer than %d MiB; is a quote left open?", MaxRecordBytes>>20)
		}
		s.buffer = make([]byte, 2*len(s.buffer))
	}
	kept := copy(s.buffer, s.pending)
	added, ended, err := format.Fill(s.source, s.buffer[kept:])
	s.pending = s.buffer[:kept+added]
	s.drained = ended
	return err
}

// split finds the fields of the record at the start of data. It returns where that ends, and how many lines it takes.
func (s *scanner) split(data []byte) (end, lines int, err error) {
	s.row.Cells = s.row.Cells[:0]
	s.unescaped = s.unescaped[:0]
	s.spansLines = false
	for at := 0; ; at++ {
		if len(s.row.Cells) == MaxFields {
			return 0, 0, rows.ErrorAt(s.line, "", "the record has more than %d fields", MaxFields)
		}
		start := at
		at = s.skipSpaces(data, at)
		isQuoted := at < len(data) && data[at] == '"'
		var text []byte
		switch {
		case s.escape != 0 && isQuoted:
			text, at, err = s.unquoteEscaped(data, at+1)
		case s.escape != 0:
			text, at = s.unescape(data, start)
		case isQuoted:
			text, at, err = s.unquote(data, at+1)
		default:
			for at < len(data) && !s.stops[data[at]] {
				at++
			}
			text = data[start:at]
		}
		if isQuoted || s.escape != 0 {
			lines += countLineEnds(text)
			s.spansLines = lines > 0
		}
		if err != nil {
			return 0, 0, err
		}
		s.row.Cells = append(s.row.Cells, infer.Value{Text: text, Quoted: isQuoted})
		switch {
		case at+1 >= len(data) && !s.drained:
			return 0, 0, errShort // even a final CR may be half of a line end
		case at == len(data) || data[at] != s.delimiter:
			return at, lines + 1, nil
		}
	}
}

// unquote reads a quoted field whose text begins at start, and returns the
// position of whatever ends the field.
func (s *scanner) unquote(data []byte, start int) (text []byte, end int, err error) {
	copied := len(s.unescaped)
	for at := start; ; {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 {
			return nil, 0, s.unclosedError()
		}
		quote := at + n
		if quote+1 < len(data) && data[quote+1] == '"' {
			s.unescaped = append(s.unescaped, data[at:quote+1]...)
			at = quote + 2
			continue
		}
		text = data[start:quote]
		if at > start {
			s.unescaped = append(s.unescaped, data[at:quote]...)
			text = s.unescaped[copied:]
		}
		end, err = s.closeQuote(data, quote, text)
		return text, end, err
	}
}

func (s *scanner) unclosedError() error {
	if !s.drained {
		return errShort
	}
	return rows.ErrorAt(s.line, "", "the quote that opens field %d is never closed", len(s.row.Cells)+1)
}

// closeQuote returns the position of whatever ends the field whose closing quote is there.
func (s *scanner) closeQuote(data []byte, quote int, text []byte) (end int, err error) {
	end = s.skipSpaces(data, quote+1)
	if end < len(data) && !s.stops[data[end]] {
		return 0, rows.ErrorAt(s.line, "", `text follows the closing quote of field %d (%s); a quote is left open, or one inside the field is not doubled ("")`,
			len(s.row.Cells)+1, rowdata.Excerpt(text))
	}
	return end, nil
}

func (s *scanner) skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' && s.delimiter != ' ' {
		at++
	}
	return at
}

func lineEndSize(data []byte) int {
	if len(data) > 1 && data[0] == '\r' && data[1] == '\n' {
		return 2
	}
	return min(1, len(data))
}

func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return n
}
