package wire

import (
	"errors"
	"fmt"
	"strings"
)

// A Type is the code of a SQL type.
type Type int

// The types. [Type.Plain] gives one of these for each of their synonyms.
const (
	Bit           Type = -7
	TinyInt       Type = -6
	SmallInt      Type = 5
	Integer       Type = 4
	BigInt        Type = -5
	Numeric       Type = 2
	Double        Type = 8
	VarChar       Type = 12
	LongVarChar   Type = -1
	VarBinary     Type = -3
	LongVarBinary Type = -4
	Date          Type = 9
	Time          Type = 10
	Timestamp     Type = 11
	PosixTime     Type = 1093
)

// Plain returns the usual code for the same type. An unknown type is text.
func (t Type) Plain() Type {
	switch t {
	case 3:
		return Numeric
	case 6, 7:
		return Double
	case -10:
		return LongVarChar
	case -2:
		return VarBinary
	case 91, 1091:
		return Date
	case 92, 1092:
		return Time
	case 93, PosixTime:
		return Timestamp
	}
	if typeNames[t] == "" {
		return VarChar
	}
	return t
}

var typeNames = map[Type]string{
	Bit: "BIT", TinyInt: "TINYINT", SmallInt: "SMALLINT", Integer: "INTEGER", BigInt: "BIGINT", Numeric: "NUMERIC", Double: "DOUBLE",
	VarChar: "VARCHAR", LongVarChar: "LONGVARCHAR", VarBinary: "VARBINARY", LongVarBinary: "LONGVARBINARY",
	Date: "DATE", Time: "TIME", Timestamp: "TIMESTAMP",
}

func (t Type) String() string { return typeNames[t.Plain()] }

// A Shape is the type of a column or a parameter.
type Shape struct {
	Type             Type
	Precision, Scale int
	// Nullable is 0 for no, 1 for yes and 2 for unknown.
	Nullable int
}

func (l List) shape(s Shape) List { return l.Ints(int(s.Type), s.Precision, s.Scale, s.Nullable) }
func (r *Reader) shape() Shape    { return Shape{Type(r.Int()), r.Int(), r.Int(), r.Int()} }

// A Column describes a column of a result. An expression has no Table or Schema.
type Column struct {
	Shape
	Name, Table, Schema string
	Identity            bool
	// Slot is the column's place in a packed row, from 1. It is 0 where rows are flat.
	Slot int
}

func hasLayout(features int) bool { return features&(PackedRows|FastInsert) != 0 }

// Columns appends the description of a result with flat rows. features are those negotiated at login.
func (l List) Columns(columns []Column, features int) List {
	if hasLayout(features) {
		l = l.Int(0)
	}
	l = l.Ints(len(columns))
	for _, c := range columns {
		const autoIncrement, readOnly, unique, expression, identity = 0, 3, 5, 7, 9
		var flags [12]byte
		l = l.Text(c.Name).shape(c.Shape).Text(c.Name)
		if c.Table == "" {
			l = l.Null().Null()
			flags[readOnly] = 1
			flags[expression] = 1
		} else {
			l = l.Text(c.Table).Text(c.Schema)
		}
		if c.Identity {
			flags[autoIncrement] = 1
			flags[unique] = 1
			flags[identity] = 1
		}
		l = l.Int(0).Bytes(flags[:])
	}
	return l
}

// Columns reads the description of a result. features are those negotiated at login.
func (r *Reader) Columns(features int) (columns []Column) {
	packed := false
	if hasLayout(features) {
		layout := r.Int()
		packed = layout == 1
		if packed {
			r.Int() // the number of slots
		} else if layout != 0 {
			r.fail(fmt.Errorf("rows of layout %d cannot be read", layout))
		}
	}
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		c := Column{Name: r.Text(), Shape: r.shape()}
		r.Item() // the label
		c.Table = r.Text()
		c.Schema = r.Text()
		r.Item() // the catalogue
		c.Identity = strings.HasPrefix(r.Text(), "\x01")
		if packed {
			c.Slot = r.Int()
			if c.Slot < 1 {
				r.fail(errors.New("a column of a packed row has no slot"))
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// Parameters appends the description of a statement's parameters, and says that its id may be used again.
func (l List) Parameters(shapes []Shape) List {
	l = l.Ints(len(shapes))
	for _, s := range shapes {
		l = l.shape(s)
	}
	return l.Int(1)
}

// Parameters reads that description.
func (r *Reader) Parameters() (shapes []Shape, reusable bool) {
	for n := r.Count(); n > 0 && r.Err == nil; n-- {
		shapes = append(shapes, r.shape())
	}
	return shapes, r.Int()&1 != 0
}
