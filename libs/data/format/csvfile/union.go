package csvfile

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// ReadFiles is [Read] for files that make one table. Each has its own layout and
// spellings. Their columns are matched by name, and take the type that holds for
// all of them. An error starts with the name of the file at refusal.
func ReadFiles(files []archive.File, options Options, use func(*Union) error) error {
	settings, err := options.settings()
	if err != nil {
		return err
	}
	err = readFiles(files, settings, guessRows, use)
	if errors.Is(err, errGuessBroken) {
		return readFiles(files, settings, wholeFile, use)
	}
	return err
}

func readFiles(files []archive.File, s *settings, sample int, use func(*Union) error) error {
	u := &Union{}
	for _, f := range files {
		p := part{name: f.Name, file: file{open: f.Open, settings: s}}
		var err error
		p.plan, err = p.file.survey(sample)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		u.add(p)
	}
	u.settleTypes()
	defer u.closeSource()
	err := use(u)
	if refusal, ok := errors.AsType[*rows.Error](err); u.err != nil && errors.Is(err, u.err) || ok && (refusal.Line > 0 || len(files) == 1) {
		return fmt.Errorf("%s: %w", u.parts[u.blamed].name, err)
	}
	return err
}

// A Union iterates over the rows of several files. A column that a file lacks has no value in its rows.
type Union struct {
	parts   []part
	columns []column

	current int
	blamed  int // the part that the latest line is in
	source  io.Closer
	reader  *Rows
	values  [][]byte
	err     error
}

// A part is one file of a Union.
type part struct {
	name   string
	file   file
	plan   plan
	places []int // where each of its values goes in a row of the Union
	count  int   // the rows given so far
}

func (u *Union) add(p part) {
	own := p.plan.kept()
	p.places = rows.MatchNames(rows.Names(plainColumns(own)), rows.Names(plainColumns(u.columns)))
	for i, c := range own {
		if c.odd != "" {
			c.odd += " of " + p.name
		}
		if p.places[i] < 0 {
			p.places[i] = len(u.columns)
			u.columns = append(u.columns, c)
		} else {
			u.columns[p.places[i]].widen(c, p.name)
		}
	}
	u.parts = append(u.parts, p)
}

// widen makes c hold the values of another file's column too.
func (c *column) widen(other column, file string) {
	low, high := min(c.Type, other.Type), max(c.Type, other.Type)
	switch {
	case other.Empty:
	case c.Empty:
		c.Type = other.Type
		c.Empty = false
		c.odd = other.odd
		c.mostly = other.mostly
	case low == high, low == rows.Integer && high == rows.Decimal, low == rows.Date && high == rows.Timestamp:
		c.Type = high
	default:
		if c.Type == rows.Integer || c.Type == rows.Decimal {
			c.odd = "its values in " + file
			c.mostly = rows.Decimal
		} else if c.Type.HasDate() {
			c.odd = "its values in " + file
			c.mostly = rows.Date
		}
		c.Type = rows.Text
	}
}

// settleTypes has every file spell its values as the Union's types.
func (u *Union) settleTypes() {
	for _, p := range u.parts {
		places := p.places
		for i := range p.plan.columns {
			if c := &p.plan.columns[i]; !c.omitted {
				c.Type = u.columns[places[0]].Type
				places = places[1:]
			}
		}
	}
	u.values = make([][]byte, len(u.columns))
}

// Columns returns the columns in the order in which the files first have them.
func (u *Union) Columns() []rows.Column { return plainColumns(u.columns) }

// Next moves to the next row, and reports whether there is one.
func (u *Union) Next() bool {
	for u.err == nil && u.current < len(u.parts) {
		p := &u.parts[u.current]
		u.blamed = u.current
		if u.source == nil {
			u.err = u.open(p)
			if u.err != nil {
				break
			}
		}
		if u.reader.Next() {
			p.count++
			for i, value := range u.reader.Values() {
				u.values[p.places[i]] = value
			}
			return true
		}
		u.err = u.reader.Err()
		u.closeSource()
		u.current++
	}
	return false
}

func (u *Union) open(p *part) error {
	source, err := p.file.open()
	if err != nil {
		return err
	}
	u.source = source
	records, err := newRecords(source, p.file.settings)
	if err != nil {
		return err
	}
	u.reader = newRows(p.file, records, p.plan)
	clear(u.values)
	return nil
}

func (u *Union) closeSource() {
	if u.source != nil {
		_ = u.source.Close() // nothing was written, so nothing can be lost
		u.source = nil
	}
}

// Values returns the current row, as [Rows.Values] does.
func (u *Union) Values() [][]byte { return u.values }

// Err returns the error that ended the rows early, if one did.
func (u *Union) Err() error { return u.err }

// Position returns the line on which the current row starts, in its own file.
func (u *Union) Position() rows.Position { return u.reader.Position() }

// PositionOf does the same for a row that has been given, counted from 1 over all files.
func (u *Union) PositionOf(row int) (rows.Position, error) {
	for i, p := range u.parts {
		if row <= p.count {
			u.blamed = i
			return (&Rows{file: p.file}).PositionOf(row)
		}
		row -= p.count
	}
	return rows.Position{}, errors.New("the row has not been read")
}

// Layout returns the delimiter of the file read last, and the line on which its table starts.
func (u *Union) Layout() (delimiter byte, firstLine int) {
	if u.reader == nil {
		return 0, 0
	}
	return u.reader.Delimiter(), u.reader.FirstLine()
}

// Notes tells, for the log, of each column that is text although most of its values are numbers or dates.
func (u *Union) Notes() (notes []string) {
	for _, c := range u.columns {
		switch c.mostly {
		case rows.Date:
			notes = append(notes, fmt.Sprintf("Column %q is mostly dates, but is text because of %s; all need the same order of day and month, and a zone or none.", c.Name, c.odd))
		case rows.Decimal:
			notes = append(notes, fmt.Sprintf("Column %q is mostly numbers, but is text because of %s; if that means no value, list it in `nulls`.", c.Name, c.odd))
		}
	}
	return notes
}
