package sqlite

import (
	"context"
	"strings"

	"github.com/shopspring/decimal"
	"modernc.org/sqlite"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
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

// findCollated gives each table or view, with a column of it that compares rightly only by the collation.
// A view's columns are not asked for, which fails if it is broken. It may have those of any table.
const findCollated = `WITH exact AS MATERIALIZED (
		SELECT s.name AS owner, c.name FROM sqlite_schema s, pragma_table_info(s.name) c
		WHERE s.type = 'table' AND s.sql LIKE '%` + exactDecimal + `%' AND upper(c.type) = '` + exactDecimal + `')
	SELECT owner, name FROM exact UNION SELECT v.name, exact.name FROM sqlite_schema v, exact WHERE v.type = 'view'`

// SyntaxFor adds the collation for the columns of the tables that some SQL mentions. A condition mentions none, and may mean any.
func (s *session) SyntaxFor(ctx context.Context, source *sqltext.Source) (*sqltext.Syntax, error) {
	found, err := s.Rows(ctx, findCollated)
	var columns []string
	for _, row := range found {
		if source == nil || source.Mentions(row[0]) {
			columns = append(columns, row[1])
		}
	}
	return syntax.Collating(collation, columns), err
}
