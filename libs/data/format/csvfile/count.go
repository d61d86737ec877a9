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
	layout, ambiguity := findLayout(text, s, nil)
	// An ambiguous layout is reported by a load, not here. A first line of several fields counts as the header, so
	// that no data row is missed.
	if top := sampleRecords(text, layout.dialect, 1); ambiguity != nil && len(top) > 0 && top[0].Filled() > 1 {
		layout.FirstLine = top[0].Line
	}
	scanner := newScanner(text, layout.dialect)
	if err := scanner.skipTo(layout.FirstLine); err != nil {
		return counted, err
	}
	for width := 0; ; {
		row, err := scanner.scan()
		switch {
		case errors.Is(err, io.EOF):
			return counted, nil
		case err != nil:
			return counted, err
		case row.Fault != nil:
			return counted, &row.Fault.Error
		case row.IsEmpty():
			continue
		case width > 0 || row.Cells[0].LooksLike() != rows.Text: // a file with no header is not empty
			counted.Rows++
		}
		counted.EndsShort = len(row.Cells) < width
		width = len(row.Cells)
	}
}
