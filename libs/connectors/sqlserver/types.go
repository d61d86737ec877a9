package sqlserver

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

var types = stdsql.Types{
	FileTypes: []string{
		csvfile.Text: "nvarchar(max)", csvfile.Boolean: "bit", csvfile.Integer: "bigint", csvfile.Date: "date",
		csvfile.Timestamp: "datetime2(7)", csvfile.TimestampTZ: "datetimeoffset(7)",
	},
	Decimal: func(d stdsql.Digits) string {
		if d.Whole+d.Fraction > 38 {
			return ""
		}
		return fmt.Sprintf("decimal(38,%d)", d.Fraction)
	},
	PickedDecimal: func(typeName string) bool { return strings.HasPrefix(typeName, "decimal(38,") },
	Limits:        limits,
	Value: func(typeName string, value any) any {
		var id mssql.UniqueIdentifier
		if typeName == "uniqueidentifier" && id.Scan(value) == nil {
			return id.String()
		} else if moment, ok := value.(time.Time); ok && typeName == "time" {
			return moment.Format("15:04:05.9999999")
		}
		return value
	},
}

// plainBit matches what a bit keeps. It makes 1 of any other number.
var plainBit = regexp.MustCompile(`^(?i)(0|1|true|false)$`)

// isNumber refuses an empty text or a lone sign, which the server takes for 0, and commas, which it drops from money.
func isNumber(value []byte) bool {
	_, err := strconv.ParseFloat(string(bytes.TrimSpace(value)), 64)
	return err == nil || plainBit.Match(value)
}

func limits(typeName string) stdsql.Limits {
	base, sizes := stdsql.SplitType(typeName)
	seconds := append(slices.Clone(sizes), 7)[0]
	sizes = append(sizes, 0, 0)
	switch base {
	case "bit":
		return stdsql.Limits{Holds: csvfile.Boolean, Keeps: plainBit.Match}
	case "tinyint", "smallint", "int", "integer", "bigint":
		return stdsql.Limits{Holds: csvfile.Integer, Scaled: true, Keeps: isNumber}
	case "decimal", "numeric":
		return stdsql.Limits{Holds: csvfile.Decimal, Scaled: true, Scale: sizes[1]}
	case "money", "smallmoney":
		return stdsql.Limits{Holds: csvfile.Decimal, Scaled: true, Scale: 4, Keeps: isNumber}
	case "real":
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 32, Keeps: isNumber}
	case "float":
		return stdsql.Limits{Holds: csvfile.Decimal, FloatBits: 64, Keeps: isNumber}
	case "date":
		return stdsql.Limits{Holds: csvfile.Date, Length: len(time.DateOnly)}
	case "smalldatetime":
		return stdsql.Limits{Holds: csvfile.Timestamp, Scaled: true, Keeps: func(v []byte) bool { return len(v) == len(time.DateOnly) || bytes.HasSuffix(v, []byte(":00")) }}
	case "datetime": // which counts in 1/300 s
		return stdsql.Limits{Holds: csvfile.Timestamp, Scaled: true, Scale: 3, Keeps: func(v []byte) bool {
			const lastDigit = len("2006-01-02 15:04:05.00")
			return len(v) <= lastDigit || strings.IndexByte("037", v[lastDigit]) >= 0
		}}
	case "datetime2":
		return stdsql.Limits{Holds: csvfile.Timestamp, Scaled: true, Scale: seconds}
	case "datetimeoffset":
		return stdsql.Limits{Holds: csvfile.TimestampTZ, Scaled: true, Scale: seconds}
	case "time":
		return stdsql.Limits{Scaled: true, Scale: seconds}
	case "uniqueidentifier": // which drops what follows its 36 characters
		return stdsql.Limits{Length: 36}
	case "nchar", "nvarchar":
		return stdsql.Limits{Length: sizes[0]}
	case "char", "varchar", "text": // whose code page makes a question mark of what it lacks
		return stdsql.Limits{Length: sizes[0], Keeps: func(v []byte) bool { return !slices.ContainsFunc(v, func(c byte) bool { return c >= 0x80 }) }}
	}
	return stdsql.Limits{Binary: base == "image" || strings.HasSuffix(base, "binary")}
}
