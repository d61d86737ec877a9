package csvfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Limits on one record. A file past either is refused at that record.
const (
	MaxRecordBytes = 8 << 20
	MaxFields      = 16_384
)

// ReadOptions override what the reader detects. With the zero value, it detects everything.
type ReadOptions struct {
	// Delimiter is one ASCII character, or "tab". Default: whichever of comma,
	// semicolon, tab and pipe makes a table of the file's first records.
	Delimiter string
	// Decimal is the decimal mark, "." or ",".
	Decimal string
	// DateFormat gives the order of day, month and year, as in "DD/MM/YYYY"
	// or "%d/%m/%Y".
	DateFormat string
	// Encoding names the character set of a file that has no byte-order mark.
	// Default: UTF-8.
	Encoding string
	// HeaderLine is the line, from 1, that holds the column names.
	HeaderLine int
	// NoHeader says that the first record is data.
	NoHeader bool
	// UnitRows is how many records right below the header are not data. When it
	// is nil, a first row that looks like units is an error.
	UnitRows *int
	// FooterRows is how many records at the end are not data. When it is nil,
	// a last row that looks like a total is an error.
	FooterRows *int
	// AllText makes Text of every column that is not Declared, whatever its values look like.
	AllText bool
}

func errorAt(line int, column, format string, args ...any) *rows.Error {
	return &rows.Error{Position: rows.Position{Line: line}, Column: column, Cause: fmt.Sprintf(format, args...)}
}

// guessRows is how many rows the first guess at the types is made from.
const guessRows = 10_000

// NewReader returns a CSV reader, or an error that names the first invalid option.
func NewReader(options ReadOptions) (format.Reader, error) {
	s, err := options.settings()
	if err != nil {
		return nil, err
	}
	return reader{settings: *s, sampleRows: guessRows}, nil
}

type reader struct {
	settings   settings
	sampleRows int
}

func (r reader) Inspect(source archive.File, options format.Options) (format.Table, error) {
	r.settings.Options = options
	if options.WholeFile {
		r.sampleRows = wholeFile
	}
	t := &Table{file: file{open: source.Open, settings: &r.settings}}
	err := t.file.withRecords(func(records *records) (err error) {
		t.layout = records.layout
		t.plan, err = survey(records, r.sampleRows)
		return err
	})
	return t, err
}

// A Table is an inspected CSV file: its layout, and its columns with their types.
type Table struct {
	file   file
	layout layout
	plan   plan
}

// Columns implements [format.Table].
func (t *Table) Columns() []format.Column { return t.plan.kept() }

// Delimiter returns the character found between the fields.
func (t *Table) Delimiter() byte { return t.layout.delimiter }

// Layout implements [format.Table].
func (t *Table) Layout() string {
	return fmt.Sprintf("whose table starts on line %d and is split at %q", t.layout.firstLine, t.layout.delimiter)
}

// Open implements [format.Table].
func (t *Table) Open(types []rows.Type) (format.Rows, error) {
	content, err := t.file.open()
	if err != nil {
		return nil, err
	}
	records, err := newRecords(content, t.file.settings)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return &rowReader{Closer: content, table: t, records: records, plan: t.plan.withTypes(types)}, nil
}

// PositionOf reads the file again to find the line on which a row starts.
func (t *Table) PositionOf(row int) (position rows.Position, err error) {
	err = t.file.withRecords(func(records *records) error {
		for range row {
			current, err := records.next()
			if err != nil {
				return err
			}
			position.Line = current.line
		}
		return nil
	})
	return position, err
}

// file is a CSV file and how to read it.
type file struct {
	open     func() (io.ReadCloser, error)
	settings *settings
}

func (f file) withRecords(use func(*records) error) error {
	source, err := f.open()
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // nothing was written, so nothing can be lost
	records, err := newRecords(source, f.settings)
	if err != nil {
		return err
	}
	return use(records)
}
