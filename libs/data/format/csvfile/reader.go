package csvfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/grid"
)

// Limits on one record. A file past either is refused at that record.
const (
	MaxRecordBytes = 8 << 20
	MaxFields      = 16_384
)

// NewReader returns a CSV reader, or an error that names the first invalid option.
func NewReader(options ReadOptions) (format.Reader, error) {
	s, err := options.settings()
	if err != nil {
		return nil, err
	}
	return reader{s}, nil
}

type reader struct{ *settings }

// A Table is an inspected CSV file.
type Table struct {
	*grid.Table
	delimiter byte
}

// Delimiter returns the character found between the fields, or 0 for fixed widths.
func (t *Table) Delimiter() byte { return t.delimiter }

func (r reader) Inspect(file archive.File, options format.Options) (format.Table, error) {
	head, err := r.readHead(file)
	if err != nil {
		return nil, err
	}
	if r.widths != nil {
		return r.inspectFixed(file, head, options)
	}
	found, err := findLayout(head, r.settings, options.Nulls)
	if r.delimiter == 0 {
		err = refuseFixedWidth(head, found, r.settings, err)
	}
	if err != nil {
		return nil, err
	}
	table, err := grid.Inspect(grid.Sheet{
		Layout:        found.Layout,
		Description:   fmt.Sprintf("whose table starts on line %d and is split at %q", found.FirstLine, found.delimiter),
		ExpectsCommas: found.delimiter == ';',
		Explain:       found.explainWidth,
		Open: func() (grid.Source, error) {
			text, err := r.openAt(file, found.dialect, found.FirstLine)
			return &records{textFile: text, width: found.Width, expectsHeader: !r.NoHeader}, err
		},
	}, r.Settings, options)
	return &Table{Table: table, delimiter: found.delimiter}, err
}

// readHead returns the start of a file. Its rest must not be read.
func (r reader) readHead(file archive.File) (decoded, error) {
	content, err := file.Open()
	if err != nil {
		return decoded{}, err
	}
	defer content.Close()
	return decode(content, r.settings)
}

// A textFile is a file that is open.
type textFile struct {
	io.Closer
	scanner  *scanner
	settings *settings
}

func (r reader) openAt(file archive.File, d dialect, line int) (textFile, error) {
	content, err := file.Open()
	if err != nil {
		return textFile{}, err
	}
	text, err := decode(content, r.settings)
	opened := textFile{Closer: content, scanner: newScanner(text, d), settings: r.settings}
	if err == nil {
		err = opened.scanner.skipTo(line)
	}
	if err != nil {
		return textFile{}, errors.Join(err, content.Close())
	}
	return opened, nil
}
