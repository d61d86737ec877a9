// Package csvfile reads CSV files as people save them, in bounded memory.
//
// [Read] works out a file's layout (delimiter, title rows, header) and gives
// each column a [Type] that holds for the whole file. It never changes a value
// silently: what is not certainly a number or a date stays text, and a form
// that can be read in two ways is an [Error] that names the option to set.
package csvfile

import (
	"errors"
	"fmt"
	"io"
	"strings"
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
	// Declared fixes the types of columns, which the file must have. It wins
	// over Existing, and lets 007 be read as 7.
	Declared map[string]Type
	// AllText makes Text of every column that is not Declared, whatever its values look like.
	AllText bool
	// Existing holds the columns of the table that the rows are bound for.
	Existing map[string]Type
	// Widening is Existing for columns that may widen to hold the values: an Integer
	// to a Decimal, and a Date to a Timestamp.
	Widening map[string]Type
}

// Type is what a column holds, and decides how [Rows] spells its values.
type Type uint8

// The column types, each with the spelling of its values.
const (
	Text        Type = iota // as in the file
	Boolean                 // true, false
	Integer                 // -1250, within 64 bits
	Decimal                 // -1250.50, with no exponent and every digit kept
	Date                    // 2026-03-04
	Timestamp               // 2026-03-04 10:20:30.5
	TimestampTZ             // 2026-03-04 10:20:30.5+01:00
)

var typeNames = []string{"text", "boolean", "integer", "decimal", "date", "timestamp", "timestamptz"}

func (t Type) String() string { return typeNames[t] }

// ParseType reads a type's name, in any letter case.
func ParseType(name string) (_ Type, ok bool) {
	for t := Text; t <= TimestampTZ; t++ {
		if strings.EqualFold(name, t.String()) {
			return t, true
		}
	}
	return Text, false
}

// Column is one column of a file.
type Column struct {
	Name string
	Type Type
	// Empty says that no row has a value in it, so nothing speaks for its Type.
	Empty bool
	// Odd is set for a column of mostly numbers or dates that is Text all the same, and so would
	// sort as text. It names the first value that does not fit, and its line. Mostly is then Decimal or Date.
	Odd    string
	Mostly Type
}

// Error is a fault in a file's content or in the options for it. Reading the
// same file again cannot mend it.
type Error struct {
	Line   int    // where the record starts; 0 when no line is at fault
	Column string // empty when no column is at fault
	Cause  string
	// WrongKind says that a value is not of the type that its column has in the table.
	WrongKind bool
}

func (e *Error) Error() string {
	switch {
	case e.Line == 0:
		return e.Cause
	case e.Column == "":
		return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	default:
		return fmt.Sprintf("line %d, column %q: %s", e.Line, e.Column, e.Cause)
	}
}

func faultf(line int, column, format string, args ...any) *Error {
	return &Error{Line: line, Column: column, Cause: fmt.Sprintf(format, args...)}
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
