package sqlite

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// types implements [sqldb.Types].
type types struct{}

var picked = map[rows.Type]string{
	rows.Text: "TEXT", rows.Boolean: "BOOLEAN", rows.Integer: "INTEGER", rows.Decimal: "REAL", rows.Float: "REAL", rows.Bytes: "BLOB",
	rows.Date: "DATE", rows.Timestamp: "TIMESTAMP", rows.TimestampTZ: "TIMESTAMPTZ",
	rows.Time: "TEXT", rows.Interval: "TEXT", rows.UUID: "TEXT", rows.JSON: "TEXT",
}

func (types) Pick(t rows.Type, size rows.Size) string {
	if t == rows.Decimal && size.BeyondFloat {
		return exactDecimal
	}
	return picked[t]
}

func (types) NeedsSize(t rows.Type) bool { return t == rows.Decimal }
func (types) CanRetype(_, _ string) bool { return false }

func (t types) Declare(_ context.Context, declaration string) (sqldb.Column, bool, error) {
	column, ok := stdsql.Declare(t, declaration)
	return column, ok, nil
}

func (types) TypeOf(native string) rows.Target {
	t, limits := describeType(strings.ToLower(native))
	return stdsql.Target(native, t, limits)
}

// describeType follows SQLite's rules of affinity, by which any column that is not for text
// or bytes makes a number of whatever looks like one.
func describeType(native string) (rows.Type, rows.Limits) {
	has := func(part string) bool { return strings.Contains(native, part) }
	switch {
	case strings.HasPrefix(native, strings.ToLower(exactDecimal)):
		return rows.Decimal, rows.Limits{}
	case has("int"):
		return rows.Integer, rows.Limits{}
	case has("char"), has("clob"), has("text"), native == "":
		return rows.Text, rows.Limits{}
	case has("blob"):
		return rows.Bytes, rows.Limits{}
	case has("real"), has("floa"), has("doub"):
		return rows.Float, rows.Limits{FloatBits: 64, Special: true, Keeps: isNotNaN}
	case has("bool"):
		return rows.Boolean, rows.Limits{}
	case native == "date":
		return rows.Date, rows.Limits{}
	case native == "timestamptz":
		return rows.TimestampTZ, rows.Limits{UTC: true}
	case has("timestamp"), has("datetime"):
		return rows.Timestamp, rows.Limits{}
	case has("dec"), has("numeric"), has("number"):
		return rows.Decimal, rows.Limits{Keeps: fitsIntegerOrFloat}
	}
	return rows.Text, rows.Limits{Keeps: readsBackTheSame}
}

// isNotNaN is true of the floats that SQLite keeps. It would make NaN NULL.
func isNotNaN(number []byte) bool { return string(number) != "NaN" }

func fitsIntegerOrFloat(number []byte) bool {
	_, err := strconv.ParseInt(string(number), 10, 64)
	return err == nil || rows.SurvivesFloat(number, 64)
}

// readsBackTheSame reports whether text is no number, or is spelled as SQLite spells that number.
func readsBackTheSame(value []byte) bool {
	text := string(value)
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(whole, 10) == text
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err != nil || strconv.FormatFloat(number, 'f', -1, 64) == text
}

// ResultColumn implements [stdsql.Server]. An expression is named by its text, to which Sluice may have added the collation.
func (t types) ResultColumn(column *sql.ColumnType) rows.Target {
	described := t.TypeOf(stdsql.ResultType(column))
	described.Name = strings.ReplaceAll(column.Name(), " COLLATE "+collation, "")
	return described
}

// AppendValue implements [stdsql.Server].
func (types) AppendValue(dst []byte, value any, column *rows.Target) []byte {
	return stdsql.AppendValue(dst, value, column)
}
