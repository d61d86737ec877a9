package sqlite

import (
	"strings"

	"github.com/shopspring/decimal"
	"modernc.org/sqlite"
)

// Text is the only way to keep digits that a float would lose. The collation has it compare and sort
// as numbers. Other programs lack it, so it goes into statements, and never into a table's definition.
// Tables of release 0.1.0 do name it.
const (
	exactDecimal = "DECIMAL TEXT"
	collation    = "decimal"
)

// SQLite's own shell has a collation of the same name and meaning.
func init() { sqlite.MustRegisterCollationUtf8(collation, compareDecimals) }

// compareDecimals puts text that is no number after all numbers, as SQLite does.
func compareDecimals(a, b string) int {
	x, aIsNumber := parseDecimal(a)
	y, bIsNumber := parseDecimal(b)
	switch {
	case aIsNumber && bIsNumber:
		return x.Cmp(y)
	case aIsNumber:
		return -1
	case bIsNumber:
		return 1
	}
	return strings.Compare(a, b)
}

func parseDecimal(text string) (decimal.Decimal, bool) {
	const maxExponent = 10_000 // comparing 1e999999999 would write it out
	number, err := decimal.NewFromString(text)
	return number, err == nil && max(number.Exponent(), -number.Exponent()) <= maxExponent
}
