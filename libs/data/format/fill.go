package format

import (
	"errors"
	"io"
)

// Fill reads until the buffer is full, or the source has ended or failed. Unlike [io.ReadFull], it tells a source that
// is complete from a packed one that is cut short, whose error is also [io.ErrUnexpectedEOF].
func Fill(source io.Reader, buffer []byte) (size int, ended bool, err error) {
	for size < len(buffer) && err == nil {
		var n int
		n, err = source.Read(buffer[size:])
		size += n
	}
	if errors.Is(err, io.EOF) {
		return size, true, nil
	}
	return size, false, err
}
