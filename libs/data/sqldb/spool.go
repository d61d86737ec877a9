package sqldb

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
func Spool(rows Rows, columns int) (*Spooled, error) {
	file, err := os.CreateTemp("", "sluice-rows-")
	if err != nil {
		return nil, fmt.Errorf("set the rows aside: %w", err)
	}
	_ = os.Remove(file.Name()) // so that nothing is left if the process is killed
	err = writeRows(file, rows)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return &Spooled{file: file, reader: bufio.NewReaderSize(file, spoolBuffer), values: make([][]byte, columns), buffers: make([][]byte, columns)}, nil
}

// writeRows writes each value after its length, which is -1 for NULL.
func writeRows(file io.Writer, rows Rows) error {
	writer := bufio.NewWriterSize(file, spoolBuffer)
	for rows.Next() {
		for _, value := range rows.Values() {
			length := int64(len(value))
			if value == nil {
				length = -1
			}
			if _, err := writer.Write(append(binary.AppendVarint(writer.AvailableBuffer(), length), value...)); err != nil {
				return fmt.Errorf("set the rows aside: %w", err)
			}
		}
	}
	return errors.Join(rows.Err(), writer.Flush())
}

// Spooled is [Rows] that are read back from a file.
type Spooled struct {
	Numbered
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

func (r *Spooled) Values() [][]byte { return r.values }
func (r *Spooled) Err() error       { return r.err }

// Close frees the file.
func (r *Spooled) Close() error { return r.file.Close() }
