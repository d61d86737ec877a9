// Package csvfile reads CSV files as people save them, in bounded memory.
//
// [Read] works out a file's layout (delimiter, title rows, header) and gives
// each column a [rows.Type] that holds for the whole file. It never changes a value
// silently: what is not certainly a number or a date stays text, and a form
// that can be read in two ways is an [rows.Error] that names the option to set.
package csvfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// Limits on one record. A file past either is refused at that record.
const (
	MaxRecordBytes = 8 << 20
	MaxFields      = 16_384
)

// Options settle what a file leaves open. The zero value works it all out.
type Options struct {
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
	// Nulls lists the texts, besides an empty field, that mean "no value".
	Nulls []string
	// Rename maps names in the file to the names that its columns take.
	Rename map[string]string
	// AllText makes Text of every column that is not Declared, whatever its values look like.
	AllText bool
	rows.Hints
}

// A column is one of a file's.
type column struct {
	rows.Column
	// odd is set for a column of mostly numbers or dates that is text all the same, and so would sort
	// as text. It names the first value that does not fit, and its line. mostly is then Decimal or Date.
	odd    string
	mostly rows.Type
}

func faultf(line int, column, format string, args ...any) *rows.Error {
	return &rows.Error{Position: rows.Position{Line: line}, Column: column, Cause: fmt.Sprintf(format, args...)}
}

// Opener gives the file's bytes from the start, each time it is called.
type Opener func() (io.ReadCloser, error)

// guessRows is how many rows the first guess at the types is made from.
const guessRows = 10_000

// Read calls use with the file's rows.
//
// To read most files only once, it guesses the types from the first rows and
// checks the guess as use consumes the rest. If a later value breaks the guess,
// [Rows.Err] reports an error, which use must return after undoing its work.
// Read then surveys the whole file and calls use a second and last time.
func Read(open Opener, options Options, use func(*Rows) error) error {
	return read(open, options, guessRows, use)
}

func read(open Opener, options Options, sample int, use func(*Rows) error) error {
	settings, err := options.settings()
	if err != nil {
		return err
	}
	f := file{open: open, settings: settings}
	err = f.surveyAndUse(sample, use)
	if errors.Is(err, errGuessBroken) {
		return f.surveyAndUse(wholeFile, use)
	}
	return err
}

// file is a CSV file and how to read it.
type file struct {
	open     Opener
	settings *settings
}

func (f file) surveyAndUse(sample int, use func(*Rows) error) error {
	plan, err := f.survey(sample)
	if err != nil {
		return err
	}
	return f.withRecords(func(records *records) error {
		return use(newRows(f, records, plan))
	})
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
