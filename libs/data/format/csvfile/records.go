package csvfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// records gives the data rows of a file as text, each as wide as the header.
type records struct {
	layout
	settings *settings
	scanner  *scanner
	names    []string
	unnamed  []bool // which of names were made up for an empty header

	spaced    bool // the writer put a space after each delimiter
	quotesAll bool // the file quotes every field, so "" is NULL, and no apostrophe is an escape

	ahead     []record // read but not yet given: possible footer rows, or the first row
	count     int
	totals    int // rows so far that look like a total
	totalLine int // of the latest row, if it is one of them

	header   record // as written, to recognise a repeat; empty unless it differs in type from the first row
	afterGap int    // the line of the latest row that follows an empty one
	notes    int    // how many of the latest rows look like notes below the table
	noteLine int    // of the first of them
}

func newRecords(source io.Reader, s *settings) (*records, error) {
	text, err := decode(source, s)
	if err != nil {
		return nil, err
	}
	r := &records{settings: s}
	r.layout, err = findLayout(text, s)
	if err != nil {
		return nil, err
	}
	r.scanner = newScanner(text, r.delimiter)
	if err := r.scanner.skipTo(r.firstLine); err != nil {
		return nil, err
	}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	for n := 0; s.UnitRows != nil && n < *s.UnitRows; n++ {
		if _, err := r.scanFilled(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *records) readHeader() error {
	header, err := r.scanFilled()
	switch {
	case errors.Is(err, io.EOF) && r.settings.HeaderLine > 0:
		return errorAt(0, "", "header_line is %d, but the file ends before it", r.settings.HeaderLine)
	case errors.Is(err, io.EOF):
		return errorAt(0, "", "the file is empty: it has no header")
	case err != nil:
		return err
	}
	r.firstLine = header.line
	r.width = cmp.Or(r.width, len(header.fields))
	r.names = make([]string, r.width)
	r.unnamed = make([]bool, r.width)
	if r.settings.NoHeader {
		r.ahead = append(r.ahead, header.clone())
		rows.NameApart(r.names)
		return r.rename()
	}
	r.header = header.clone()
	r.quotesAll = header.quotesEveryField(r.delimiter)
	r.spaced = r.width > 1
	r.unescapeFormulas(header)
	for i := range r.names {
		if i < len(header.fields) {
			text := header.fields[i].text
			if cause := r.invalidText(text); cause != "" {
				return errorAt(header.line, "", "%s", cause)
			}
			r.names[i] = string(trim(text))
			r.spaced = r.spaced && (i == 0 || bytes.HasPrefix(text, []byte(" ")))
		}
		r.unnamed[i] = r.names[i] == ""
	}
	rows.NameApart(r.names)
	return r.rename()
}

func (r *records) rename() error {
	before := slices.Clone(r.names)
	err := rows.ApplyRenames(r.names, r.settings.Rename)
	for i, name := range r.names {
		r.unnamed[i] = r.unnamed[i] && name == before[i]
	}
	return err
}

// next returns the next data row, or io.EOF.
func (r *records) next() (record, error) {
	row, err := r.scanBeforeFooter()
	for err == nil && r.repeatsHeader(row) {
		row, err = r.scanBeforeFooter()
	}
	if errors.Is(err, io.EOF) && r.notes > 0 && r.settings.FooterRows == nil {
		return row, errorAt(r.noteLine, "", "this looks like a note below the table; set `footer_rows: %d` to leave it out, or `footer_rows: 0` to keep it", r.notes)
	}
	if errors.Is(err, io.EOF) && r.endsInTotal() && r.settings.FooterRows == nil {
		return row, errorAt(r.totalLine, "", "the last row looks like a total of the others; set `footer_rows: 1` to leave it out, or `footer_rows: 0` to keep it")
	} else if err != nil {
		return row, err
	}
	if len(row.fields) != r.width {
		return row, r.widthError(row)
	}
	for i := 1; r.spaced && i < r.width; i++ {
		if f := &row.fields[i]; !f.quoted {
			f.text = bytes.TrimPrefix(f.text, []byte(" "))
		}
	}
	r.unescapeFormulas(row)
	r.watchForNotes(row)
	r.count++
	r.totalLine = 0
	if row.looksLikeTotal() {
		r.totals++
		r.totalLine = row.line
	}
	return row, nil
}

// repeatsHeader reports whether a row repeats the header, as in concatenated files. If the first data row is all
// text too, such a row could be data, so it is kept.
func (r *records) repeatsHeader(row record) bool {
	if r.count == 0 && len(r.header.fields) > 1 && !r.header.contrastsWith([]record{row}) {
		r.header = record{}
	}
	return r.count > 0 && len(r.header.fields) > 1 && r.header.isRepeatedBy(row)
}

func (r record) isRepeatedBy(row record) bool {
	if len(row.fields) != len(r.fields) {
		return false
	}
	for i := len(r.fields) - 1; i > 0; i-- {
		if !bytes.Equal(r.fields[i].text, row.fields[i].text) {
			return false
		}
	}
	// In concatenated files, a repeated header may start with a byte-order mark. The scanner then reads the first
	// name's quotes as text.
	name, marked := bytes.CutPrefix(row.fields[0].text, []byte(byteOrderMark))
	if marked {
		name = bytes.Trim(name, `"`)
	}
	return bytes.Equal(r.fields[0].text, name)
}

func (r *records) widthError(row record) error {
	advice := "if it is a note below the table, set `footer_rows`"
	if len(row.fields) > r.width {
		advice = fmt.Sprintf("a value that holds %q needs quotes", r.delimiter)
	}
	if r.count == 0 {
		advice += "; if the table was misread, set `delimiter`, `decimal` or `header_line`"
	}
	return errorAt(row.line, "", "the row (%s, …) has %d fields, but line %d has %d; %s",
		rowdata.Excerpt(row.fields[0].text), len(row.fields), r.firstLine, r.width, advice)
}

func (r *records) scanFilled() (record, error) {
	for gap := false; ; gap = true {
		row, err := r.scanner.scan()
		if gap {
			r.afterGap = row.line
		}
		if err != nil || !row.isEmpty() || r.holdsEmptyText(row) {
			return row, err
		}
	}
}

// invalidText says why bytes are not text, or returns "".
func (r *records) invalidText(text []byte) string {
	switch {
	case !utf8.Valid(text):
		return rowdata.Excerpt(text) + " is not UTF-8; set `encoding` to the file's character set, such as windows-1252"
	case bytes.IndexByte(text, 0) >= 0:
		return rowdata.Excerpt(text) + " holds a NUL byte; if the file is UTF-16 without a byte-order mark, set `encoding: utf-16le`"
	case r.settings.charset != encoding.Nop && bytes.ContainsRune(text, utf8.RuneError):
		return fmt.Sprintf("%s holds bytes that are not %s; check `encoding`", rowdata.Excerpt(text), r.settings.Encoding)
	}
	return ""
}

// holdsEmptyText reports whether a row of empty fields is data. It is if one of them is "", which is an empty
// string unless the file quotes every field.
func (r *records) holdsEmptyText(row record) bool {
	return r.names != nil && !r.quotesAll && len(row.fields) == r.width && !row.isBare()
}
