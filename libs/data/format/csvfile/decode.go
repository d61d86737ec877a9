package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// headBytes is how many bytes from the start of a file are used to detect its layout.
const headBytes = 256 << 10

const byteOrderMark = "\ufeff"

// decoded is the content of a file, converted to UTF-8.
type decoded struct {
	head []byte
	rest io.Reader // nil if the head is all of it
}

func decode(source io.Reader, s *settings) (decoded, error) {
	buffered := bufio.NewReaderSize(source, 32<<10)
	start, err := buffered.Peek(archive.MagicSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return decoded{}, err
	}
	if isOfficeDocument(start) {
		return decoded{}, &rows.Error{Cause: "it is a workbook, another office document or an archive within an archive; save the sheet as CSV"}
	}
	text := transform.NewReader(buffered, unicode.BOMOverride(s.charset.NewDecoder()))
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	// A file can start with two byte-order marks, if a program kept its input's and then wrote its own.
	d := decoded{head: bytes.TrimLeft(head, byteOrderMark)}
	if len(head) == headBytes {
		d.rest = text
	}
	return d, err
}

// isOfficeDocument recognises a spreadsheet by its first bytes: a zip file, such as .xlsx, or the older .xls.
func isOfficeDocument(start []byte) bool {
	return archive.PackingOf(start) == archive.Zip || string(start) == "\xd0\xcf\x11\xe0"
}
