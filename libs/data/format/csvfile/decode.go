package csvfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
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
		return decoded{}, &rows.Error{Cause: "it is a workbook, another office document or an archive within an archive; load a workbook with `excel.load`, or save the sheet as CSV"}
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

// checkText gives a row a fault if its bytes are not text.
func (s *settings) checkText(row *grid.Row) {
	if s.textFault(row.Raw) == nil {
		return
	}
	text := row.Raw
	cell := slices.IndexFunc(row.Cells, func(f infer.Value) bool { return s.textFault(f.Text) != nil })
	if cell >= 0 {
		text = row.Cells[cell].Text
	}
	row.Fault = &grid.Fault{Error: *s.textFault(text), Cell: max(cell, 0) + 1, OfFile: true}
	row.Fault.Line = row.Line
}

// textFault says why bytes are not text, or returns nil.
func (s *settings) textFault(text []byte) *rows.Error {
	switch {
	case !utf8.Valid(text):
		return rows.Errorf("%s is not UTF-8; set `encoding` to the file's character set, such as windows-1252", rowdata.Excerpt(text)).
			Suggest("encoding", "windows-1252")
	case bytes.IndexByte(text, 0) >= 0:
		fault := rows.Errorf("%s holds a NUL byte; if the file is UTF-16 without a byte-order mark, set `encoding: utf-16le`", rowdata.Excerpt(text))
		if 3*bytes.Count(text, []byte{0}) >= len(text) {
			fault.SetFix("encoding", "utf-16le")
		}
		return fault
	case s.charset != encoding.Nop && bytes.ContainsRune(text, utf8.RuneError):
		return rows.Errorf("%s holds bytes that are not %s; check `encoding`", rowdata.Excerpt(text), s.encoding)
	default:
		return nil
	}
}
