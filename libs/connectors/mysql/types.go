package mysql

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// types implements [sqldb.Types].
type types struct{}

// zonedType stands in for timestamp, which ends in 2038.
const zonedType = "datetime(6) COMMENT 'UTC'"

// picked has no json, which would round long numbers.
var picked = map[rows.Type]string{
	rows.Text: "longtext", rows.Boolean: "tinyint(1)", rows.Integer: "bigint", rows.Float: "double", rows.Bytes: "longblob",
	rows.Date: "date", rows.Timestamp: "datetime(6)", rows.TimestampTZ: zonedType, rows.Time: "time(6)",
	rows.Interval: "longtext", rows.UUID: "char(36)", rows.JSON: "longtext",
}

func (types) Pick(t rows.Type, size rows.Size) string {
	const maxPrecision, maxScale = 65, 30
	switch {
	case t != rows.Decimal:
		return picked[t]
	case size.Fraction > maxScale || size.Whole+size.Fraction > maxPrecision:
		return ""
	default:
		return fmt.Sprintf("decimal(%d,%d)", maxPrecision, size.Fraction)
	}
}

func (types) NeedsSize(t rows.Type) bool { return t == rows.Decimal }
func (types) CanRetype(_, _ string) bool { return true }

func (t types) Declare(_ context.Context, declaration string) (sqldb.Column, bool, error) {
	column, ok := stdsql.Declare(t, declaration)
	if column.Native == "real" { // which has only 32 bits under the sql_mode ANSI
		column.Target = t.TypeOf(picked[rows.Float])
	}
	return column, ok, nil
}

func (types) TypeOf(native string) rows.Target {
	t, limits := describeType(native)
	return stdsql.Target(native, t, limits)
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}

func describeType(native string) (rows.Type, rows.Limits) {
	t := stdsql.SplitType(native)
	switch t.Base {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint":
		return describeInteger(native, integerBits[t.Base])
	case "bit":
		return describeBits(t.Size(0, 1))
	case "year": // which would make 2069 of 69
		return rows.Integer, rows.Limits{Max: 2155, Keeps: func(v []byte) bool { return len(v) == len("2026") || string(v) == "0" }}
	case "decimal", "numeric", "dec", "fixed":
		return rows.Decimal, stdsql.Fixed(t.Size(0, 10), t.Size(1, 0))
	case "float":
		if len(t.Sizes) == 1 && t.Sizes[0] > 24 { // bits of precision, which make it a double
			return rows.Float, rows.Limits{FloatBits: 64}
		}
		return rows.Float, rows.Limits{FloatBits: 32, HasScale: len(t.Sizes) == 2, Scale: t.Size(1, 0)}
	case "double", "real":
		return rows.Float, rows.Limits{FloatBits: 64, HasScale: len(t.Sizes) == 2, Scale: t.Size(1, 0)}
	case "date":
		return rows.Date, rows.Limits{}
	case "datetime", "timestamp":
		if t.Base == "timestamp" || strings.EqualFold(native, zonedType) {
			return rows.TimestampTZ, rows.Limits{HasScale: true, Scale: t.Size(0, 0), UTC: true}
		}
		return rows.Timestamp, stdsql.Scaled(t.Size(0, 0))
	case "time":
		return rows.Time, stdsql.Scaled(t.Size(0, 0))
	case "uuid":
		return rows.UUID, rows.Limits{}
	case "json":
		return rows.JSON, rows.Limits{Keeps: hasOnlyShortNumbers}
	case "char", "varchar":
		return rows.Text, rows.Limits{Length: t.Size(0, 0)}
	case "enum", "set": // which would take 2 for their second member
		return rows.Text, rows.Limits{Keeps: func(v []byte) bool { return !isInteger(v) || strings.Contains(native, "'"+string(v)+"'") }}
	case "binary": // which would pad with zeros
		return rows.Bytes, rows.Limits{Keeps: func(v []byte) bool { return len(v) == len(`\x`)+2*t.Size(0, 1) }}
	case "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return rows.Bytes, rows.Limits{Length: t.Size(0, 0)}
	case "geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection", "vector":
		return rows.Bytes, rows.Limits{}
	}
	return rows.Text, rows.Limits{}
}

func describeInteger(native string, bits int) (rows.Type, rows.Limits) {
	isUnsigned := strings.Contains(native, "unsigned")
	switch {
	case native == picked[rows.Boolean]:
		return rows.Boolean, stdsql.Signed(bits)
	case isUnsigned:
		return describeUnsigned(bits)
	default:
		return rows.Integer, stdsql.Signed(bits)
	}
}

func describeBits(bits int) (rows.Type, rows.Limits) {
	if bits == 1 {
		return rows.Boolean, rows.Limits{}
	}
	return describeUnsigned(bits)
}

func describeUnsigned(bits int) (rows.Type, rows.Limits) {
	if bits >= 64 {
		limits := stdsql.Scaled(0)
		limits.Keeps = func(v []byte) bool { return !bytes.HasPrefix(v, []byte("-")) }
		return rows.Decimal, limits
	}
	return rows.Integer, rows.Limits{Max: 1<<bits - 1}
}

func isInteger(text []byte) bool {
	_, err := strconv.ParseInt(string(text), 10, 64)
	return err == nil
}

// hasOnlyShortNumbers reports whether MySQL's json keeps every number of a document.
func hasOnlyShortNumbers(document []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return true
		}
		number, isNumber := token.(json.Number)
		if isNumber && !isShortNumber(string(number)) {
			return false
		}
	}
}

// isShortNumber reports whether a number of JSON is a 64-bit integer, or survives a float.
func isShortNumber(number string) bool {
	if _, err := strconv.ParseUint(number, 10, 64); err == nil || isInteger([]byte(number)) {
		return true
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	parsed, err := strconv.ParseFloat(number, 64)
	underflows := parsed == 0 && strings.ContainsAny(mantissa, "123456789")
	return err == nil && !underflows && rows.SurvivesFloat([]byte(mantissa), 64)
}

// ResultColumn implements [stdsql.Server]. The driver does not tell how wide a BIT is, so that is read as a number.
func (t types) ResultColumn(column *sql.ColumnType) rows.Target {
	native := stdsql.ResultType(column)
	if native == "bit" {
		native = "bit(64)"
	}
	described := t.TypeOf(native)
	described.Name = column.Name()
	return described
}

// AppendValue implements [stdsql.Server].
func (types) AppendValue(dst []byte, value any, column *rows.Target) []byte {
	text, isText := value.([]byte)
	switch {
	case !isText:
	case strings.HasPrefix(column.Native, "bit("):
		return appendBits(dst, text, column.Type)
	case column.Type == rows.Timestamp:
		return append(dst, trimFraction(text)...)
	case column.Type == rows.TimestampTZ:
		return append(append(dst, trimFraction(text)...), "+00:00"...)
	}
	return stdsql.AppendValue(dst, value, column)
}

func appendBits(dst, bits []byte, t rows.Type) []byte {
	var number uint64
	for _, b := range bits {
		number = number<<8 | uint64(b)
	}
	if t == rows.Boolean {
		return strconv.AppendBool(dst, number != 0)
	}
	return strconv.AppendUint(dst, number, 10)
}

func trimFraction(instant []byte) []byte {
	if bytes.IndexByte(instant, '.') < 0 {
		return instant
	}
	return bytes.TrimSuffix(bytes.TrimRight(instant, "0"), []byte("."))
}
