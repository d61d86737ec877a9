package csvfile

import (
	"bytes"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/format/grid"
	"github.com/sluice-workflows/sluice/libs/data/format/infer"
)

// records is the [grid.Source] of delimited text. The header shows how the file's writer quotes and spaces fields.
type records struct {
	textFile
	width         int
	expectsHeader bool
	spaced        bool // the writer put a space after each delimiter
	quotesAll     bool // the file quotes every field, so "" is NULL, and no apostrophe is an escape
}

func (r *records) Scan() (*grid.Row, error) {
	row, err := r.scanFilled()
	if err != nil {
		return nil, err
	}
	r.settings.checkText(row)
	if r.expectsHeader {
		r.learnFrom(row)
	}
	for i := 1; r.spaced && i < len(row.Cells); i++ {
		if f := &row.Cells[i]; !f.Quoted {
			f.Text = bytes.TrimPrefix(f.Text, []byte(" "))
		}
	}
	switch {
	case !r.quotesAll:
		unescapeFormulas(row)
	case allQuoted(row.Cells):
		for i := range row.Cells {
			row.Cells[i].Quoted = false
		}
	}
	return row, nil
}

func (r *records) learnFrom(header *grid.Row) {
	r.expectsHeader = false
	needsNone := func(f infer.Value) bool { return !needsQuotes(f.Text, r.scanner.delimiter) }
	r.quotesAll = allQuoted(header.Cells) && !slices.ContainsFunc(header.Cells, isEscaped) && slices.ContainsFunc(header.Cells, needsNone)
	isTight := func(f infer.Value) bool { return !bytes.HasPrefix(f.Text, []byte(" ")) }
	names := header.Cells[:min(r.width, len(header.Cells))]
	r.spaced = len(names) > 1 && !slices.ContainsFunc(names[1:], isTight)
}

func (r *records) scanFilled() (*grid.Row, error) {
	for afterGap := false; ; afterGap = true {
		row, err := r.scanner.scan()
		if err != nil {
			return nil, err
		}
		if !row.IsEmpty() || r.holdsEmptyText(row) {
			row.AfterGap = afterGap
			return row, nil
		}
	}
}

// holdsEmptyText reports whether a row of empty fields is data. It is if one of them is "", which is an empty
// string unless the file quotes every field.
func (r *records) holdsEmptyText(row *grid.Row) bool {
	return !r.expectsHeader && !r.quotesAll && len(row.Cells) == r.width && !areBare(row.Cells)
}

// areBare reports whether the fields are empty, and have no quotes either.
func areBare(fields []infer.Value) bool {
	return !slices.ContainsFunc(fields, func(f infer.Value) bool { return f.Quoted || !f.IsBlank() })
}

func allQuoted(fields []infer.Value) bool {
	return !slices.ContainsFunc(fields, func(f infer.Value) bool { return !f.Quoted })
}
