package csvfile

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// field is one value of a record, without its quotes.
type field struct {
	text   []byte
	quoted bool
	// wasEscaped says that Sluice's writer marked it as text, though it may look like a number.
	wasEscaped bool
}

// record is one row of a file. Its bytes belong to the scanner, and last until
// the next scan.
type record struct {
	line   int // where it starts
	fields []field
}

func (r record) clone() record {
	fields := make([]field, len(r.fields))
	for i, f := range r.fields {
		fields[i] = field{text: bytes.Clone(f.text), quoted: f.quoted}
	}
	return record{line: r.line, fields: fields}
}

func (r record) isEmpty() bool {
	for _, f := range r.fields {
		if len(trim(f.text)) > 0 {
			return false
		}
	}
	return true
}

// isBare reports whether the record is empty, and has no quotes either.
func (r record) isBare() bool {
	return r.isEmpty() && !slices.ContainsFunc(r.fields, func(f field) bool { return f.quoted })
}

func (r record) allQuoted() bool {
	for _, f := range r.fields {
		if !f.quoted {
			return false
		}
	}
	return true
}

// trim removes surrounding white space, no-break spaces included.
func trim(text []byte) []byte {
	if n := len(text); n > 0 && text[0]-'!' < 0x5f && text[n-1]-'!' < 0x5f {
		return text // both ends are visible ASCII, as they nearly always are
	}
	return bytes.TrimSpace(text)
}

// scanner splits text into records. Unlike encoding/csv, it bounds a record's
// size, accepts CR as a line end, keeps line ends inside quotes as they are,
// tells "" from an empty field, and does not allocate for each record.
type scanner struct {
	source    io.Reader
	delimiter byte
	stops     [256]bool // the bytes that end an unquoted field
	buffer    []byte
	pending   []byte // the bytes not yet scanned: first from the head, and then from buffer
	drained   bool   // source has no more
	line      int    // the line that pending starts on
	fields    []field
	unescaped []byte
}

// errShort says that a record runs past the bytes read so far.
var errShort = errors.New("record is incomplete")

// newScanner returns a scanner that reads the file's head in place, so that a small file needs no buffer.
func newScanner(text decoded, delimiter byte) *scanner {
	s := &scanner{source: text.rest, pending: text.head, drained: text.rest == nil, delimiter: delimiter, line: 1}
	s.stops[delimiter] = true
	s.stops['\n'] = true
	s.stops['\r'] = true
	return s
}

// scan returns the next record, or io.EOF.
func (s *scanner) scan() (record, error) {
	for {
		if len(s.pending) == 0 && s.drained {
			return record{}, io.EOF
		}
		size, lines, err := s.split(s.pending)
		if err == nil {
			r := record{line: s.line, fields: s.fields}
			s.pending = s.pending[size:]
			s.line += lines
			return r, nil
		}
		if !errors.Is(err, errShort) {
			return record{}, err
		}
		if err := s.fill(); err != nil {
			return record{}, err
		}
	}
}

// skipTo discards whole lines, whatever quotes they hold, until the given one.
func (s *scanner) skipTo(line int) error {
	for s.line < line {
		end := bytes.IndexAny(s.pending, "\r\n")
		switch {
		case end >= 0 && (end+1 < len(s.pending) || s.drained):
			s.pending = s.pending[end+lineEndSize(s.pending[end:]):]
			s.line++
		case s.drained:
			s.pending = nil
			return nil
		default:
			if err := s.fill(); err != nil {
				return err
			}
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
			return errorAt(s.line, "", "the record that starts here is longer than %d MiB; is a quote left open?", MaxRecordBytes>>20)
		}
		s.buffer = make([]byte, 2*len(s.buffer))
	}
	size := copy(s.buffer, s.pending)
	// Not io.ReadFull, whose ErrUnexpectedEOF would make a truncated source look like a complete one.
	for size < len(s.buffer) && !s.drained {
		n, err := s.source.Read(s.buffer[size:])
		size += n
		s.drained = errors.Is(err, io.EOF)
		if err != nil && !s.drained {
			return err
		}
	}
	s.pending = s.buffer[:size]
	return nil
}

// split fills s.fields from the record at the start of data, and returns how
// many bytes and lines it takes.
func (s *scanner) split(data []byte) (size, lines int, err error) {
	s.fields = s.fields[:0]
	s.unescaped = s.unescaped[:0]
	for at := 0; ; at++ {
		if len(s.fields) == MaxFields {
			return 0, 0, errorAt(s.line, "", "the record has more than %d fields", MaxFields)
		}
		start := at
		at = s.skipSpaces(data, at)
		if at < len(data) && data[at] == '"' {
			var text []byte
			text, at, err = s.unquote(data, at+1)
			if err != nil {
				return 0, 0, err
			}
			lines += countLineEnds(text)
			s.fields = append(s.fields, field{text: text, quoted: true})
		} else {
			for at < len(data) && !s.stops[data[at]] {
				at++
			}
			s.fields = append(s.fields, field{text: data[start:at]})
		}
		switch {
		case at+1 >= len(data) && !s.drained:
			return 0, 0, errShort // even a final CR may be half of a line end
		case at == len(data):
			return at, lines + 1, nil
		case data[at] != s.delimiter:
			return at + lineEndSize(data[at:]), lines + 1, nil
		}
	}
}

// unquote reads a quoted field whose text begins at start, and returns the
// position of whatever ends the field.
func (s *scanner) unquote(data []byte, start int) (text []byte, end int, err error) {
	copied := len(s.unescaped)
	for at := start; ; {
		n := bytes.IndexByte(data[at:], '"')
		if n < 0 && s.drained {
			return nil, 0, errorAt(s.line, "", "the quote that opens field %d is never closed", len(s.fields)+1)
		} else if n < 0 {
			return nil, 0, errShort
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
		end = s.skipSpaces(data, quote+1)
		if end < len(data) && !s.stops[data[end]] {
			return nil, 0, errorAt(s.line, "", `text follows the closing quote of field %d (%s); a quote is left open, or one inside the field is not doubled ("")`,
				len(s.fields)+1, rowdata.Excerpt(text))
		}
		return text, end, nil
	}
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
	return 1
}

func countLineEnds(text []byte) int {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return n
}
