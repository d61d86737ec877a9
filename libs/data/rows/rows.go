// Package rows is the one model of tabular data: columns with types, and a stream of values.
// Files, databases, frames and cubes all give a [Reader], and all take one.
//
// A value is bytes in the one form that its [Type] lays down, which loses nothing. [Convert] holds
// the rule by which every writer takes values: each arrives exactly, or is refused with its place.
package rows

import (
	"fmt"
	"slices"
	"strings"
)

// A Type is what a column holds. It decides the form of the column's values.
type Type uint8

// The types, each with the form of its values. A Decimal or a Float may also be NaN, Infinity or -Infinity.
// PostgreSQL's dates may also be infinity, or of a year BC or after 9999.
const (
	Text        Type = iota // UTF-8, with no NUL
	Boolean                 // true, false
	Integer                 // -1250, within 64 bits
	Decimal                 // -1250.50, with every digit and no exponent
	Float                   // -1250.5, with the fewest digits that give the same binary float, and no exponent
	Bytes                   // \x00ff
	Date                    // 2026-03-04
	Timestamp               // 2026-03-04 10:20:30.5
	TimestampTZ             // 2026-03-04 10:20:30.5+01:00
	Time                    // 10:20:30.5
	Interval                // 1 year 2 mons 3 days 04:05:06.5
	UUID                    // 0a1b2c3d-0000-4000-8000-00000000000f
	JSON                    // {"a": 1}
)

var typeNames = []string{
	Text: "text", Boolean: "boolean", Integer: "integer", Decimal: "decimal", Float: "float", Bytes: "bytes",
	Date: "date", Timestamp: "timestamp", TimestampTZ: "timestamptz", Time: "time", Interval: "interval", UUID: "uuid", JSON: "json",
}

func (t Type) String() string { return typeNames[t] }

// Types lists every type.
func Types() []Type {
	all := make([]Type, len(typeNames))
	for i := range all {
		all[i] = Type(i)
	}
	return all
}

// ParseType reads a type's name, in any letter case.
func ParseType(name string) (_ Type, ok bool) {
	i := slices.Index(typeNames, strings.ToLower(name))
	return Type(max(i, 0)), i >= 0
}

// IsNumber reports whether t is Integer, Decimal or Float.
func (t Type) IsNumber() bool { return t == Integer || t == Decimal || t == Float }

// HasDate reports whether t is Date, Timestamp or TimestampTZ.
func (t Type) HasDate() bool { return t == Date || t == Timestamp || t == TimestampTZ }

// Inferred returns the type that a reader of plain text, such as CSV, finds in values of type t.
func (t Type) Inferred() Type {
	switch {
	case t == Float:
		return Decimal
	case t == Boolean, t.IsNumber(), t.HasDate():
		return t
	default:
		return Text
	}
}

// Includes reports whether t is wider than other: a column of whole numbers or dates can grow to it.
func (t Type) Includes(other Type) bool {
	return t.Inferred() == Decimal && other == Integer || t == Timestamp && other == Date
}

// A Column describes one value of every row.
type Column struct {
	Name string
	Type Type
	// Native is the type as its database spells it, such as numeric(12,2). It means something only
	// to a database of the same kind.
	Native string
	// Empty says that no row has a value, so that nothing speaks for the Type.
	Empty bool
	// Verified says that each value is sure to be in the form of the Type. [Convert] checks the
	// others, since SQLite allows any value in any column, and MySQL a date of 0000-00-00.
	Verified bool
	// ImpliedUTC says that the times of a [TimestampTZ] are stored with no zone, and only known to be in UTC.
	// So a column that has no zone takes them as they are stored.
	ImpliedUTC bool
}

// Hints give a reader of plain text, by the names of columns, the types that are not for it to infer.
type Hints struct {
	// Declared has the author's, for columns that the rows must have. It wins over Existing, and lets 007 be read as 7.
	Declared map[string]Type
	// Existing has the columns of the table that the rows are bound for.
	Existing map[string]Type
	// Widening is Existing for columns that may take a type which [Type.Includes] theirs.
	Widening map[string]Type
}

// A Reader is a stream of rows.
type Reader interface {
	Columns() []Column
	// Next moves to the next row, and reports whether there is one.
	Next() bool
	// Values returns the current row, with nil for NULL. It lasts until the next call of Next, and must not be changed.
	Values() [][]byte
	// Err returns the error that ended the rows early, if one did.
	Err() error
	// Position returns where the current row is in its source.
	Position() Position
	// PositionOf does the same for a row that has been read, counted from 1.
	PositionOf(row int) (Position, error)
}

// A Position is a line of a file or else the number of a row, from 1. The zero value is no place at all.
type Position struct{ Line, Row int }

func (p Position) String() string {
	if p.Line > 0 {
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("row %d", p.Row)
}

// A Counter gives a [Reader] that has no lines its positions. The reader adds one to Count for each row.
type Counter struct{ Count int }

// Position implements [Reader].
func (c *Counter) Position() Position { return Position{Row: c.Count} }

// PositionOf implements [Reader].
func (c *Counter) PositionOf(row int) (Position, error) { return Position{Row: row}, nil }

// An Error is a fault in the rows, or in the settings for them. Reading them again cannot mend it.
type Error struct {
	Position
	// Column is empty when no column is at fault.
	Column string
	// Cause says what is wrong, and what to do about it.
	Cause string
	// WrongType says that a value is not of the type that its column has in the table.
	WrongType bool
	// Fix has the task's fields that Cause asks for, with the values that it suggests. They go together.
	Fix []Setting
}

// A Setting is a field of a task, with a value for it.
type Setting struct {
	Name string
	// Value is a string, an int, a bool, a []string, or a []Setting for a mapping in that order.
	Value any
	// Alternative is the value for the other reading, if the file gives no reason to prefer Value. It is nil otherwise.
	Alternative any
}

// ErrorAt returns an [Error] on a line of a file. column may be empty.
func ErrorAt(line int, column, format string, args ...any) *Error {
	return &Error{Position: Position{Line: line}, Column: column, Cause: fmt.Sprintf(format, args...)}
}

// Suggest adds a setting to the error's Fix, and returns the error.
func (e *Error) Suggest(name string, value any) *Error { return e.SuggestEither(name, value, nil) }

// SetFix makes one setting the whole of the error's Fix.
func (e *Error) SetFix(name string, value any) { e.Fix = []Setting{{Name: name, Value: value}} }

// SuggestEither is [Error.Suggest] for a file that can be read in two ways.
func (e *Error) SuggestEither(name string, value, alternative any) *Error {
	e.Fix = append(e.Fix, Setting{Name: name, Value: value, Alternative: alternative})
	return e
}

// Errorf returns an [Error] that is at no one row.
func Errorf(format string, args ...any) *Error { return &Error{Cause: fmt.Sprintf(format, args...)} }

func (e *Error) Error() string {
	var place []string
	if e.Position != (Position{}) {
		place = append(place, e.Position.String())
	}
	if e.Column != "" {
		place = append(place, fmt.Sprintf("column %q", e.Column))
	}
	if place == nil {
		return e.Cause
	}
	return strings.Join(place, ", ") + ": " + e.Cause
}

// Permanent tells the worker that a retry would be of no use.
func (e *Error) Permanent() bool { return true }
