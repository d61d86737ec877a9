package csvfile

import (
	"errors"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A RowCount is the size of a file in rows, found without inferring the columns' types.
type RowCount struct {
	// Rows counts the records below the header that are not empty.
	Rows int64
	// EndsShort says that the last row has fewer fields than the one before it, as in a truncated file.
	EndsShort bool
}

// count returns the RowCount of one file. Unlike a load, it accepts any code page and any ambiguous layout.
func count(open func() (io.ReadCloser, error)) (counted RowCount, err error) {
	source, err := open()
	if err != nil {
		return counted, err
	}
	defer func() { _ = source.Close() }() // nothing was written, so nothing can be lost
	s, err := ReadOptions{}.settings()
	if err != nil {
		return counted, err
	}
	text, err := decode(source, s)
	if err != nil {
		return counted, err
	}
	layout, ambiguity := findLayout(text, s)
	// An ambiguous layout is reported by a load, not here. A first line of several fields counts as the header, so
	// that no data row is missed.
	if top := sampleRecords(text, layout.delimiter, 1); ambiguity != nil && len(top) > 0 && top[0].filled() > 1 {
		layout.firstLine = top[0].line
	}
	scanner := newScanner(text, layout.delimiter)
	if err := scanner.skipTo(layout.firstLine); err != nil {
		return counted, err
	}
	for width := 0; ; {
		row, err := scanner.scan()
		switch {
		case errors.Is(err, io.EOF):
			return counted, nil
		case err != nil:
			return counted, err
		case row.isEmpty():
			continue
		case width > 0 || looksLike(row.fields[0].text) != rows.Text: // a file with no header is not empty
			counted.Rows++
		}
		counted.EndsShort = len(row.fields) < width
		width = len(row.fields)
	}
}
