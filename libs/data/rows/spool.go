package rows

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

const spoolBuffer = 256 << 10

// Spool sets all the rows aside in a temporary file. The caller closes the result.
func Spool(source Reader) (*Spooled, error) {
	spooler, err := NewSpooler(source.Columns())
	if err != nil {
		return nil, err
	}
	for err == nil && source.Next() {
		err = spooler.Add(source.Values())
	}
	err = cmp.Or(err, source.Err())
	var spooled *Spooled
	if err == nil {
		spooled, err = spooler.Rows()
	}
	if err != nil {
		_ = spooler.Close()
	}
	return spooled, err
}

// A Spooler sets rows aside in a temporary file, one by one.
type Spooler struct {
	columns []Column
	file    *os.File
	writer  *bufio.Writer
}

// NewSpooler returns an empty one. The caller closes either it or its Rows.
func NewSpooler(columns []Column) (*Spooler, error) {
	file, err := os.CreateTemp("", "sluice-rows-")
	if err != nil {
		return nil, fmt.Errorf("set the rows aside: %w", err)
	}
	_ = os.Remove(file.Name()) // so that nothing is left if the process is killed
	return &Spooler{columns: columns, file: file, writer: bufio.NewWriterSize(file, spoolBuffer)}, nil
}

// rowSizeBytes is the room for a row's size, which comes before it in the file.
const rowSizeBytes = 8

// Add writes a row.
func (s *Spooler) Add(values [][]byte) error {
	row := binary.LittleEndian.AppendUint64(s.writer.AvailableBuffer(), 0)
	for _, value := range values {
		row = appendSized(row, value)
	}
	binary.LittleEndian.PutUint64(row, uint64(len(row)-rowSizeBytes))
	if _, err := s.writer.Write(row); err != nil {
		return fmt.Errorf("set the rows aside: %w", err)
	}
	return nil
}

// Rows returns those that were added. No more may be.
func (s *Spooler) Rows() (*Spooled, error) {
	if err := s.writer.Flush(); err != nil {
		return nil, fmt.Errorf("set the rows aside: %w", err)
	}
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return &Spooled{
		columns: s.columns, file: s.file, reader: bufio.NewReaderSize(s.file, spoolBuffer),
		values: make([][]byte, len(s.columns)),
	}, nil
}

// Close frees the file.
func (s *Spooler) Close() error { return s.file.Close() }

// Spooled is a [Reader] of rows that come back from a file.
type Spooled struct {
	Counter
	columns []Column
	file    *os.File
	reader  *bufio.Reader
	values  [][]byte
	// row backs the values.
	row []byte
	err error
}

func (r *Spooled) Next() bool {
	if _, err := r.reader.Peek(1); r.err != nil || errors.Is(err, io.EOF) {
		return false
	}
	r.err = r.read(rowSizeBytes)
	if r.err == nil {
		r.err = r.read(int(binary.LittleEndian.Uint64(r.row)))
	}
	if r.err != nil {
		return false
	}
	rest := r.row
	for i := range r.values {
		size, skipped := binary.Uvarint(rest)
		rest = rest[skipped:]
		r.values[i] = nil
		if size > 0 {
			r.values[i], rest = rest[:size-1:size-1], rest[size-1:]
		}
	}
	r.Count++
	return true
}

func (r *Spooled) read(size int) error {
	r.row = slices.Grow(r.row[:0], size)[:size]
	_, err := io.ReadFull(r.reader, r.row)
	return err
}

func (r *Spooled) Columns() []Column { return r.columns }
func (r *Spooled) Values() [][]byte  { return r.values }
func (r *Spooled) Err() error        { return r.err }

// Close frees the file.
func (r *Spooled) Close() error { return r.file.Close() }
