package csvfile

import (
	"bufio"
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// headBytes is how much of the start of a file its layout is worked out from.
const headBytes = 256 << 10

const byteOrderMark = "\ufeff"

// decoded is a file as UTF-8.
type decoded struct {
	head []byte
	rest io.Reader // nil if the head is all of it
}

func decode(source io.Reader, s *settings) (decoded, error) {
	text := transform.NewReader(bufio.NewReaderSize(source, 32<<10), unicode.BOMOverride(s.charset.NewDecoder()))
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	// A program that kept the mark of the file it read, and then wrote its own, leaves a second.
	d := decoded{head: bytes.TrimLeft(head, byteOrderMark)}
	if len(head) == headBytes {
		d.rest = text
	}
	return d, err
}
