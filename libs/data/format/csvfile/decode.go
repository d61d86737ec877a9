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

// headBytes is how much of the start of a file its layout is worked out from.
const headBytes = 256 << 10

const byteOrderMark = "\ufeff"

// decoded is a file as UTF-8.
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
	// A program that kept the mark of the file it read, and then wrote its own, leaves a second.
	d := decoded{head: bytes.TrimLeft(head, byteOrderMark)}
	if len(head) == headBytes {
		d.rest = text
	}
	return d, err
}

// isOfficeDocument knows both the newer kind, which is a zip, and the older, such as .xls.
func isOfficeDocument(start []byte) bool {
	return archive.PackingOf(start) == archive.Zip || string(start) == "\xd0\xcf\x11\xe0"
}
