package irissql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// types implements [sqldb.Types].
type types struct{}

// The lengths that Sluice picks are odd ones, so that it can tell them from a user's, which never grow.
var pickedLengths = []int{1023, 32767, 3_641_144}

// decimalDigits is how many a decimal of IRIS always keeps, wherever its point is.
const decimalDigits = 18

// zonedType marks a column whose times were moved to UTC, so that more may be appended.
const zonedType = "timestamp %DESCRIPTION 'UTC'"

// picked has text for a time of day, since IRIS's own type drops the fraction of a second.
var picked = map[rows.Type]string{
	rows.Boolean: "bit", rows.Integer: "bigint", rows.Float: "double", rows.Date: "date", rows.Timestamp: "timestamp", rows.TimestampTZ: zonedType,
	rows.Time: "varchar(18)", rows.Interval: "varchar(100)", rows.UUID: "varchar(36)",
}

func (types) NeedsSize(t rows.Type) bool { return picked[t] == "" }

func (types) Pick(t rows.Type, size rows.Size) string {
	switch t {
	case rows.Text, rows.JSON:
		return pickLength("varchar", size.Length)
	case rows.Bytes:
		return pickLength("varbinary", size.Length)
	case rows.Decimal:
		return pickDecimal(size)
	default:
		return picked[t]
	}
}

func pickLength(base string, length int) string {
	i, _ := slices.BinarySearch(pickedLengths, length)
	if i == len(pickedLengths) {
		return ""
	}
	return fmt.Sprintf("%s(%d)", base, pickedLengths[i])
}

func pickDecimal(size rows.Size) string {
	switch {
	case !size.BeyondInt64 && size.Whole <= decimalDigits+1 && size.Fraction <= decimalDigits:
		return fmt.Sprintf("numeric(%d,%d)", decimalDigits+1+size.Fraction, size.Fraction)
	case !size.BeyondFloat:
		return "double"
	}
	return ""
}

// CanRetype allows only the growing of a size that Sluice has picked, which leaves the stored values as they are.
func (t types) CanRetype(from, to string) bool {
	isPicked := func(c rows.Target) bool {
		return t.NeedsSize(c.Type) && c.Native == t.Pick(c.Type, rows.Size{Length: c.Limits.Length, Fraction: c.Limits.Scale})
	}
	old := t.TypeOf(from)
	wanted := t.TypeOf(to)
	return old.Type == wanted.Type && isPicked(old) && isPicked(wanted)
}

func (types) Declare(_ context.Context, declaration string) (sqldb.Column, bool, error) {
	column, err := declare(declaration)
	return column, err == nil, fault.Permanent(err)
}

var synonyms = map[string]string{
	"int": "integer", "decimal": "numeric", "dec": "numeric", "number": "numeric", "boolean": "bit",
	"float": "double", "real": "double", "double precision": "double",
	"char": "varchar", "character": "varchar", "nchar": "varchar", "nvarchar": "varchar", "character varying": "varchar", "string": "varchar",
	"datetime": "timestamp", "datetime2": "timestamp", "posixtime": "timestamp",
	"clob": "longvarchar", "blob": "longvarbinary", "binary": "varbinary",
}

// nativeType spells a type in one way, whether it comes from the catalog, a result or a workflow.
func nativeType(base, size, scale string) string {
	base = strings.ToLower(base)
	base = cmp.Or(synonyms[base], base)
	switch {
	case base == "numeric":
		return fmt.Sprintf("numeric(%s,%s)", size, cmp.Or(scale, "0"))
	case base != "varchar" && base != "varbinary":
		return base
	case strings.EqualFold(size, "max"):
		return "long" + base
	}
	return base + "(" + size + ")"
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64}

func isInteger(typeName string) bool { return integerBits[typeName] != 0 }

func (types) TypeOf(native string) rows.Target {
	t, limits := describeType(native)
	return stdsql.Target(native, t, limits)
}

func describeType(native string) (rows.Type, rows.Limits) {
	const finest = 6 // digits of a second
	t := stdsql.SplitType(native)
	switch t.Base {
	case "bit":
		return rows.Boolean, rows.Limits{}
	case "tinyint", "smallint", "integer", "bigint":
		return rows.Integer, stdsql.Signed(integerBits[t.Base])
	case "numeric":
		limits := stdsql.Fixed(t.Size(0, 0), t.Size(1, 0))
		limits.Keeps = rows.DigitsFitInt64
		return rows.Decimal, limits
	case "double":
		return rows.Float, rows.Limits{FloatBits: 64}
	case "date":
		return rows.Date, rows.Limits{}
	case "time":
		return rows.Time, rows.Limits{HasScale: true, Keeps: func(v []byte) bool { return !bytes.HasPrefix(v, []byte("24")) }}
	case "timestamp":
		if strings.EqualFold(native, zonedType) {
			return rows.TimestampTZ, rows.Limits{HasScale: true, Scale: finest, UTC: true}
		}
		return rows.Timestamp, stdsql.Scaled(finest)
	case "varchar": // which counts a character beyond U+FFFF as two
		length := t.Size(0, 0)
		return rows.Text, rows.Limits{Length: length, Keeps: func(v []byte) bool { return len(v) <= length || len(utf16.Encode(bytes.Runes(v))) <= length }}
	case "varbinary", "longvarbinary":
		return rows.Bytes, rows.Limits{Length: t.Size(0, 0)}
	}
	return rows.Text, rows.Limits{}
}

// ResultColumn implements [stdsql.Server].
func (t types) ResultColumn(column *sql.ColumnType) rows.Target {
	size, scale, isDecimal := column.DecimalSize()
	if !isDecimal {
		size, _ = column.Length()
	}
	described := t.TypeOf(nativeType(column.DatabaseTypeName(), fmt.Sprint(size), fmt.Sprint(scale)))
	described.Name = column.Name()
	return described
}

// AppendValue implements [stdsql.Server].
func (types) AppendValue(dst []byte, value any, column *rows.Target) []byte {
	return stdsql.AppendValue(dst, value, column)
}
