package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// A copyFormat is one of the formats of COPY, for certain columns.
type copyFormat struct {
	// options follows STDIN, and header and trailer stand around the rows.
	options, header, trailer string
	// appendRow appends the current row of a source.
	appendRow func(dst []byte, source rows.Reader) ([]byte, error)
}

// errNeedsText is of a row that has a value which no [binaryEncoder] takes.
var errNeedsText = errors.New("the row needs COPY's text format")

// binaryFormat has each value after its length.
func binaryFormat(encoders []binaryEncoder) copyFormat {
	const lengthSize, null = 4, math.MaxUint32
	format := copyFormat{options: " (FORMAT binary)", header: "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", trailer: "\xff\xff"}
	format.appendRow = func(dst []byte, source rows.Reader) ([]byte, error) {
		row := binary.BigEndian.AppendUint16(dst, uint16(len(encoders)))
		for i, value := range source.Values() {
			row = binary.BigEndian.AppendUint32(row, null)
			if value == nil {
				continue
			}
			start := len(row)
			var ok bool
			row, ok = encoders[i](row, value)
			if !ok {
				return dst, errNeedsText
			}
			binary.BigEndian.PutUint32(row[start-lengthSize:], uint32(len(row)-start))
		}
		return row, nil
	}
	return format
}

func (s *session) textFormat(ctx context.Context, columns []sqldb.Column, source []rows.Column) (copyFormat, error) {
	amounts, err := s.moneyFormatFor(ctx, source)
	return copyFormat{appendRow: func(dst []byte, source rows.Reader) ([]byte, error) {
		for i, value := range source.Values() {
			if value != nil && columns[i].Native == money {
				amount, ok := amounts.amount(value)
				if !ok {
					cause := rowdata.Excerpt(value) + " would be rounded or cut to fit money; round it first"
					return dst, &rows.Error{Position: source.Position(), Column: source.Columns()[i].Name, Cause: cause}
				}
				value = amount
			}
			dst = sqldb.AppendField(dst, value)
		}
		sqldb.EndFields(dst)
		return dst, nil
	}}, err
}

// A copyStream reads rows out in a format. It ends early at a row that needs text.
type copyStream struct {
	source rows.Reader
	format copyFormat

	// The driver reads from a goroutine, and does not wait for it when the
	// connection breaks. The lock lets stop do so.
	mu      sync.Mutex
	pending []byte
	// holdsRow says that the source's current row has yet to be sent.
	holdsRow bool
	count    int
	err      error // io.EOF at the end
}

func (c *copyStream) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.pending) < len(p) && c.err == nil {
		c.err = c.encodeRow()
	}
	if c.err != nil && (len(c.pending) == 0 || !errors.Is(c.err, io.EOF)) {
		return 0, c.err
	}
	n := copy(p, c.pending)
	if rest := c.pending[n:]; len(rest) > n {
		c.pending = rest // a long row is not moved again and again
	} else {
		c.pending = c.pending[:copy(c.pending, rest)]
	}
	return n, nil
}

func (c *copyStream) encodeRow() (err error) {
	if !c.holdsRow && !c.source.Next() {
		if err := c.source.Err(); err != nil {
			return err
		}
		return c.end()
	}
	c.pending, err = c.format.appendRow(c.pending, c.source)
	c.holdsRow = errors.Is(err, errNeedsText)
	if c.holdsRow {
		return c.end()
	}
	c.count++
	return err
}

func (c *copyStream) end() error {
	c.pending = append(c.pending, c.format.trailer...)
	return io.EOF
}

// stop ends the reading, and returns the fault in the rows that it met, if any.
func (c *copyStream) stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	failure := c.err
	c.err = io.ErrClosedPipe
	if errors.Is(failure, io.EOF) {
		return nil
	}
	return failure
}
