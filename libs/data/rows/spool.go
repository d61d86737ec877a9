package rows

import (
	"bufio"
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
	file, err := os.CreateTemp("", "sluice-rows-")
	if err != nil {
		return nil, fmt.Errorf("set the rows aside: %w", err)
	}
	_ = os.Remove(file.Name()) // so that nothing is left if the process is killed
	err = writeRows(file, source)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	columns := source.Columns()
	return &Spooled{
		columns: columns, file: file, reader: bufio.NewReaderSize(file, spoolBuffer),
		values: make([][]byte, len(columns)), buffers: make([][]byte, len(columns)),
	}, nil
}

// writeRows writes each value after its length, which is -1 for NULL.
func writeRows(file io.Writer, source Reader) error {
	writer := bufio.NewWriterSize(file, spoolBuffer)
	for source.Next() {
		for _, value := range source.Values() {
			length := int64(len(value))
			if value == nil {
				length = -1
			}
			if _, err := writer.Write(append(binary.AppendVarint(writer.AvailableBuffer(), length), value...)); err != nil {
				return fmt.Errorf("set the rows aside: %w", err)
			}
		}
	}
	return errors.Join(source.Err(), writer.Flush())
}

// Spooled is a [Reader] of rows that come back from a file.
type Spooled struct {
	Counter
	columns []Column
	file    *os.File
	reader  *bufio.Reader
	values  [][]byte
	buffers [][]byte
	err     error
}

func (r *Spooled) Next() bool {
	if _, err := r.reader.Peek(1); r.err != nil || errors.Is(err, io.EOF) {
		return false
	}
	for i := range r.values {
		var length int64
		length, r.err = binary.ReadVarint(r.reader)
		if r.err == nil && length >= 0 {
			r.buffers[i] = slices.Grow(r.buffers[i][:0], int(length)+1)[:length]
			_, r.err = io.ReadFull(r.reader, r.buffers[i])
		}
		r.values[i] = r.buffers[i]
		if length < 0 {
			r.values[i] = nil
		}
		if r.err != nil {
			return false
		}
	}
	r.Count++
	return true
}

func (r *Spooled) Columns() []Column { return r.columns }
func (r *Spooled) Values() [][]byte  { return r.values }
func (r *Spooled) Err() error        { return r.err }

// Close frees the file.
func (r *Spooled) Close() error { return r.file.Close() }
