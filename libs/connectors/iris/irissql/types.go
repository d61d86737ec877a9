package irissql

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// The sizes that Sluice picks are odd ones, so that it can tell them from a user's, which never grow.
var textLengths = []int{1023, 32767, 3_641_144}

// decimalDigits is how many a decimal of IRIS always keeps, wherever its point is.
const decimalDigits = 18

// zonedType marks a column whose times were moved to UTC, so that more may be appended.
const zonedType = "timestamp %DESCRIPTION 'UTC'"

var types = stdsql.Types{
	FileTypes: []string{
		csvfile.Text: pickText(0), csvfile.Boolean: "bit", csvfile.Integer: "bigint", csvfile.Date: "date",
		csvfile.Timestamp: "timestamp", csvfile.TimestampTZ: zonedType,
	},
	Decimal: pickDecimal,
	PickedDecimal: func(typeName string) bool {
		return typeName == pickDecimal(stdsql.Digits{Fraction: limits(typeName).Scale})
	},
	Text:       pickText,
	PickedText: func(typeName string) bool { return typeName == pickText(limits(typeName).Length) },
	Declare:    declare,
	Limits:     limits,
	ResultType: func(t *sql.ColumnType) string {
		size, scale, isDecimal := t.DecimalSize()
		if !isDecimal {
			size, _ = t.Length()
		}
		return spellType(t.DatabaseTypeName(), fmt.Sprint(size), fmt.Sprint(scale))
	},
}

func pickText(length int) string {
	i, _ := slices.BinarySearch(textLengths, length)
	return fmt.Sprintf("varchar(%d)", textLengths[min(i, len(textLengths)-1)])
}

func pickDecimal(d stdsql.Digits) string {
	switch {
	case !d.BeyondInt64 && d.Whole <= decimalDigits+1 && d.Fraction <= decimalDigits:
		return fmt.Sprintf("numeric(%d,%d)", decimalDigits+1+d.Fraction, d.Fraction)
	case !d.BeyondFloat:
		return "double"
	}
	return ""
}

var synonyms = map[string]string{
	"int": "integer", "decimal": "numeric", "dec": "numeric", "number": "numeric", "boolean": "bit",
	"float": "double", "real": "double", "double precision": "double",
	"char": "varchar", "character": "varchar", "nchar": "varchar", "nvarchar": "varchar", "character varying": "varchar", "string": "varchar",
	"datetime": "timestamp", "datetime2": "timestamp", "posixtime": "timestamp",
	"clob": "longvarchar", "blob": "longvarbinary", "binary": "varbinary",
}

// spellType spells a type in one way, whether it comes from the catalog, a result or a workflow.
func spellType(base, size, scale string) string {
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

func limits(typeName string) stdsql.Limits {
	base, sizes := stdsql.SplitType(typeName)
	sizes = append(sizes, 0, 0)
	switch base {
	case "bit":
		return stdsql.Limits{Holds: csvfile.Boolean}
	case "tinyint", "smallint", "integer", "bigint":
		return stdsql.Limits{Holds: csvfile.Integer, Scaled: true}
	case "numeric":
		return stdsql.Limits{Holds: csvfile.Decimal, Scaled: true, Scale: sizes[1], Keeps: stdsql.FitsInt64}
	case "double":
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 64}
	case "date":
		return stdsql.Limits{Holds: csvfile.Date, Length: len(time.DateOnly)}
	case "time":
		return stdsql.Limits{Scaled: true}
	case "timestamp":
		if strings.EqualFold(typeName, zonedType) {
			return stdsql.Limits{Holds: csvfile.TimestampTZ, Scaled: true, Scale: 6}
		}
		return stdsql.Limits{Holds: csvfile.Timestamp, Scaled: true, Scale: 6}
	case "varchar": // which counts a character beyond U+FFFF as two
		return stdsql.Limits{Length: sizes[0], Keeps: func(v []byte) bool { return len(v) <= sizes[0] || len(utf16.Encode(bytes.Runes(v))) <= sizes[0] }}
	case "varbinary", "longvarbinary":
		return stdsql.Limits{Binary: true, Keeps: func(v []byte) bool { return fromHex(v) != nil }}
	}
	return stdsql.Limits{}
}

// fromHex undoes the spelling of bytes as \x and hexadecimal digits, or gives nil.
func fromHex(value []byte) []byte {
	digits, ok := bytes.CutPrefix(value, []byte(`\x`))
	data, err := hex.AppendDecode([]byte{}, digits)
	if !ok || err != nil {
		return nil
	}
	return data
}

// bind leaves decimals as text, which every driver sends exactly, and whatever is no number for the server to refuse.
func bind(value []byte, limits stdsql.Limits) any {
	text := string(value)
	switch {
	case limits.Binary:
		return fromHex(value)
	case limits.Holds == csvfile.Integer, limits.Holds == csvfile.Boolean:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
	case limits.FloatBits > 0:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f
		}
	}
	return text
}
