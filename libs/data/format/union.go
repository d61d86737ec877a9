package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// A Union is a [rows.Reader] of several files, one after another. Their columns are matched by name, and take
// the type that holds for all of them. A column that a file lacks has no value in its rows.
type Union struct {
	parts   []*part
	columns []Column

	next int // the index of the next part to open
	// current is the part that was opened last, and located the one that has the row last given to PositionOf.
	current, located *part
	// open is the rows of the part that is being read, or nil between two.
	open Rows
	// lastPosition is that of the last row of the part that was closed last.
	lastPosition rows.Position
	values       [][]byte
	err          error
}

// A part is one file of a Union.
type part struct {
	name, shortName string
	table           Table
	places          []int // where each of its values goes in a row of the Union
	count           int   // the rows given so far
}

func (p *part) hasColumnsOf(other *part) bool {
	return slices.Equal(slices.Sorted(slices.Values(p.places)), slices.Sorted(slices.Values(other.places)))
}

// PlainColumns returns columns without what only files have.
func PlainColumns(columns []Column) []rows.Column {
	plain := make([]rows.Column, len(columns))
	for i, c := range columns {
		plain[i] = c.Column
	}
	return plain
}

func (u *Union) add(file archive.File, table Table) *part {
	name := file.Name
	own := table.Columns()
	p := &part{name: name, shortName: file.ShortName, table: table, places: rows.MatchNames(rows.Names(PlainColumns(own)), rows.Names(u.Columns()))}
	for i, c := range own {
		if c.Outlier != "" {
			c.Outlier += " of " + name
		}
		if p.places[i] < 0 {
			p.places[i] = len(u.columns)
			u.columns = append(u.columns, c)
		} else {
			u.columns[p.places[i]].widen(c, name)
		}
	}
	u.parts = append(u.parts, p)
	return p
}

// widen makes c hold the values of another file's column too.
func (c *Column) widen(other Column, file string) {
	if other.Empty {
		return
	}
	if c.Empty {
		other.Name = c.Name
		*c = other
		return
	}
	c.Verified = c.Verified && other.Verified
	if c.Native != other.Native {
		c.Native = ""
	}
	switch {
	case c.Type == other.Type:
	case c.Type.IsNumber() && other.Type.IsNumber():
		c.Type = rows.Decimal
	case c.Type.Includes(other.Type):
	case other.Type.Includes(c.Type):
		c.Type = other.Type
	default:
		c.becomeText(file)
	}
}

func (c *Column) becomeText(file string) {
	switch {
	case c.Type.IsNumber():
		c.Outlier = "its values in " + file
		c.Mostly = rows.Decimal
	case c.Type.HasDate():
		c.Outlier = "its values in " + file
		c.Mostly = rows.Date
	}
	c.Type = rows.Text
}

// Columns returns the columns in the order in which the files first have them.
func (u *Union) Columns() []rows.Column { return PlainColumns(u.columns) }

// Next implements [rows.Reader].
func (u *Union) Next() bool {
	for u.err == nil {
		if u.open == nil {
			if u.next == len(u.parts) {
				break
			}
			u.err = u.openNext()
			continue
		}
		if u.open.Next() {
			u.current.count++
			u.arrange(u.open.Values())
			return true
		}
		u.err = u.open.Err()
		u.closeFile()
	}
	return false
}

// arrange puts a row of the current part in the order of the union's columns.
func (u *Union) arrange(values [][]byte) {
	if len(u.parts) == 1 {
		u.values = values
		return
	}
	for i, place := range u.current.places {
		u.values[place] = values[i]
	}
}

func (u *Union) openNext() error {
	u.current = u.parts[u.next]
	u.next++
	types := make([]rows.Type, len(u.current.places))
	for i, place := range u.current.places {
		types[i] = u.columns[place].Type
	}
	opened, err := u.current.table.Open(types)
	if err != nil {
		return err
	}
	u.open = opened
	u.values = make([][]byte, len(u.columns))
	return nil
}

func (u *Union) closeFile() {
	if u.open != nil {
		u.lastPosition = u.open.Position()
		_ = u.open.Close() // nothing was written, so nothing can be lost
		u.open = nil
	}
}

// Values implements [rows.Reader].
func (u *Union) Values() [][]byte { return u.values }

// Err implements [rows.Reader].
func (u *Union) Err() error { return u.err }

// File returns the short name of the file that is being read.
func (u *Union) File() string { return u.current.shortName }

// Text returns the current row as its file has it.
func (u *Union) Text() string { return textOf(u.open) }

// Position returns where the current row is in its own file.
func (u *Union) Position() rows.Position {
	if u.open == nil {
		return u.lastPosition
	}
	return u.open.Position()
}

// PositionOf does the same for a row that has been given, counted from 1 over all files.
func (u *Union) PositionOf(row int) (rows.Position, error) {
	for _, p := range u.parts {
		if row <= p.count {
			u.located = p
			return p.table.PositionOf(row)
		}
		row -= p.count
	}
	return rows.Position{}, errors.New("the row has not been read")
}

// nameFileAtFault puts a file's name before an error that is known to be about that file.
func (u *Union) nameFileAtFault(err error) error {
	refusal, isRefusal := errors.AsType[*rows.Error](err)
	if isRefusal && len(u.parts) == 1 {
		return fmt.Errorf("%s: %w", u.parts[0].name, err)
	}
	isOwn := u.err != nil && errors.Is(err, u.err)
	isAtRow := isRefusal && refusal.Position != (rows.Position{})
	if atFault := cmp.Or(u.located, u.current); atFault != nil && (isOwn || isAtRow) {
		return fmt.Errorf("%s: %w", atFault.name, err)
	}
	return err
}

// Tables returns what was found in each file.
func (u *Union) Tables() []Table {
	tables := make([]Table, len(u.parts))
	for i, p := range u.parts {
		tables[i] = p.table
	}
	return tables
}

// Origin names the files for the log. For a single one, it also says how that was read.
func (u *Union) Origin() string {
	first, last := u.parts[0], u.parts[len(u.parts)-1]
	switch {
	case first != last:
		return fmt.Sprintf("%d files, from %s to %s", len(u.parts), first.name, last.name)
	case first.table.Layout() != "":
		return first.name + ", " + first.table.Layout()
	default:
		return first.name
	}
}

// Notes tells, for the log, of each column that is text although most of its values are numbers or dates.
func (u *Union) Notes() (notes []string) {
	for _, c := range u.columns {
		switch c.Mostly {
		case rows.Date:
			notes = append(notes, fmt.Sprintf("Column %q is mostly dates, but is text because of %s; all need the same order of day and month, and a zone or none.", c.Name, c.Outlier))
		case rows.Decimal:
			notes = append(notes, fmt.Sprintf("Column %q is mostly numbers, but is text because of %s; if that means no value, list it in `nulls`.", c.Name, c.Outlier))
		}
	}
	return notes
}
