package database

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

// A class is the types that SQLite holds in one way.
type class uint8

// The order is that of precedence, where two meet.
const (
	unknown   class = iota // NULL, and parameters
	text                   // string
	binary                 // []byte
	whole                  // int64
	exact                  // the shortest spelling of a decimal, ordered by the collation NUMBER
	double                 // float64
	timeOfDay              // 15:04:05.999999999
	day                    // 2006-01-02
	timestamp              // both
)

// A sqlType is the type of a column or an expression.
type sqlType struct {
	code             wire.Type
	precision, scale int
	// folds says that text compares without regard to case, as a column does, and verbatim that it does not.
	folds, verbatim bool
}

var (
	textType      = sqlType{code: wire.VarChar, precision: 4096}
	integerType   = sqlType{code: wire.Integer, precision: 10}
	bigintType    = sqlType{code: wire.BigInt, precision: 19}
	numericType   = sqlType{code: wire.Numeric, precision: 38}
	doubleType    = sqlType{code: wire.Double, precision: 15}
	dateType      = sqlType{code: wire.Date, precision: 10}
	timeType      = sqlType{code: wire.Time, precision: 8}
	timestampType = sqlType{code: wire.Timestamp, precision: 19}
)

func (t sqlType) class() class {
	switch t.code {
	case wire.VarChar, wire.LongVarChar:
		return text
	case wire.VarBinary, wire.LongVarBinary:
		return binary
	case wire.Bit, wire.TinyInt, wire.SmallInt, wire.Integer, wire.BigInt:
		return whole
	case wire.Numeric:
		return exact
	case wire.Double:
		return double
	case wire.Time:
		return timeOfDay
	case wire.Date:
		return day
	case wire.Timestamp, wire.PosixTime:
		return timestamp
	}
	return unknown
}

func (t sqlType) isStream() bool { return t.code == wire.LongVarChar || t.code == wire.LongVarBinary }

func (t sqlType) shape() wire.Shape {
	if t.code == 0 {
		t = textType
	}
	return wire.Shape{Type: t.code, Precision: t.precision, Scale: t.scale, Nullable: 2}
}

func (t sqlType) collation() string {
	switch {
	case t.class() == exact:
		return " COLLATE NUMBER"
	case t.class() == text && t.folds && !t.verbatim:
		return " COLLATE SQLUPPER"
	}
	return " COLLATE BINARY"
}

// common returns the type in which values of several types meet.
func common(types ...sqlType) (result sqlType) {
	for _, t := range types {
		wider := result
		if t.class() > result.class() || t.class() == result.class() && t.precision > result.precision {
			wider = t
		}
		wider.scale = max(t.scale, result.scale)
		wider.folds = t.folds || result.folds
		wider.verbatim = t.verbatim || result.verbatim
		result = wider
	}
	return result
}

var typesByName = func() map[string]sqlType {
	byName := map[string]sqlType{}
	for names, t := range map[string]sqlType{
		"VARCHAR CHAR CHARACTER NVARCHAR NCHAR VARCHAR2": {code: wire.VarChar, precision: 1},
		"TEXT CLOB LONGVARCHAR LONGTEXT NTEXT":           {code: wire.LongVarChar, precision: math.MaxInt32},
		"VARBINARY BINARY":                               {code: wire.VarBinary, precision: 1},
		"BLOB LONGVARBINARY IMAGE":                       {code: wire.LongVarBinary, precision: math.MaxInt32},
		"NUMERIC DECIMAL DEC NUMBER":                     {code: wire.Numeric, precision: 15},
		"MONEY":                                          {code: wire.Numeric, precision: 19, scale: 4},
		"UNIQUEIDENTIFIER GUID":                          {code: wire.VarChar, precision: 36},
		"BIT BOOLEAN":                                    {code: wire.Bit, precision: 1},
		"TINYINT":                                        {code: wire.TinyInt, precision: 3},
		"SMALLINT":                                       {code: wire.SmallInt, precision: 5},
		"TIMESTAMP POSIXTIME":                            {code: wire.PosixTime, precision: 26, scale: 6},

		"INTEGER INT": integerType, "BIGINT SERIAL": bigintType, "FLOAT REAL DOUBLE": doubleType,
		"DATE": dateType, "TIME": timeType, "DATETIME DATETIME2 TIMESTAMP2 SMALLDATETIME": timestampType,
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = t
		}
	}
	return byName
}()

// sqlType reads a type. Text without a length has the one given.
func (c *cursor) sqlType(bareLength int) sqlType {
	t, known := typesByName[strings.ToUpper(c.peek().text)]
	if !known || c.peek().kind != wordToken {
		c.unexpected(-1, "a data type")
	}
	c.next()
	_ = c.accept("PRECISION") || c.accept("VARYING")
	sized := t.code == wire.VarChar || t.code == wire.VarBinary
	switch {
	case t.code == wire.VarChar && c.accept("(", "MAX", ")"):
		return typesByName["TEXT"]
	case t.code == wire.VarBinary && c.accept("(", "MAX", ")"):
		return typesByName["BLOB"]
	case !c.peek().is("(") || c.ahead(1).kind == parameterToken:
		if sized {
			t.precision = max(t.precision, bareLength)
		}
		return t
	}
	sizes := append(bracketed(c, c.integer), 0)
	if sized || t.code == wire.Numeric {
		t.precision = cmp.Or(sizes[0], 1)
		t.scale = min(sizes[1], 18)
	} else if t.code == wire.Time {
		t.scale = min(sizes[0], 9)
	}
	return t
}

func (c *cursor) integer() int {
	n, err := strconv.Atoi(c.peek().text)
	if err != nil || c.peek().kind != numberToken {
		c.unexpected(-1, "an integer")
	}
	c.next()
	return n
}
