package postgres

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// picked has a type that holds every value. They are spelled as format_type does.
var picked = map[rows.Type]string{
	rows.Text: "text", rows.Boolean: "boolean", rows.Integer: "bigint", rows.Decimal: "numeric", rows.Float: "double precision", rows.Bytes: "bytea",
	rows.Date: "date", rows.Timestamp: "timestamp without time zone", rows.TimestampTZ: "timestamp with time zone",
	rows.Time: "time without time zone", rows.Interval: "interval", rows.UUID: "uuid", rows.JSON: "jsonb",
}

func (s *session) Pick(t rows.Type, _ rows.Size) string { return picked[t] }
func (s *session) NeedsSize(rows.Type) bool             { return false }
func (s *session) CanRetype(_, _ string) bool           { return true }

// typeModifier finds the sizes in a type, as in timestamp(3) with time zone.
var typeModifier = regexp.MustCompile(`\((\d+)(?:,(-?\d+))?\)`)

// TypeOf sets limits only where the server would round or cut without a word. It refuses the rest itself.
func (s *session) TypeOf(native string) rows.Target {
	sizes := typeModifier.FindStringSubmatch(native)
	size := func(index, byDefault int) int {
		if sizes == nil {
			return byDefault
		}
		n, _ := strconv.Atoi(sizes[index])
		return n
	}
	seconds := rows.Limits{HasScale: true, Scale: size(1, 6)}
	t := rows.Target{Column: rows.Column{Native: native}}
	base := typeModifier.ReplaceAllString(native, "")
	switch base {
	case "boolean":
		t.Type = rows.Boolean
	case "smallint", "integer", "bigint":
		t.Type = rows.Integer
	case "bit":
		if size(1, 0) == 1 { // a flag, whose 0 would be true as text
			t.Type = rows.Integer
			t.Limits.Max = 1
		}
	case "numeric":
		t.Type = rows.Decimal
		t.Limits = rows.Limits{HasScale: sizes != nil, Scale: size(2, 0)}
	case money:
		t.Type = rows.Decimal
	case "real":
		t.Type = rows.Float
		t.Limits.FloatBits = 32
	case "double precision":
		t.Type = rows.Float
		t.Limits.FloatBits = 64
	case "bytea":
		t.Type = rows.Bytes
	case "date":
		t.Type = rows.Date
	case "timestamp without time zone":
		t.Type = rows.Timestamp
		t.Limits = seconds
	case "timestamp with time zone":
		t.Type = rows.TimestampTZ
		t.Limits = seconds
	case "time without time zone":
		t.Type = rows.Time
		t.Limits = seconds
	case "time with time zone", "interval day to second", "interval hour to second", "interval minute to second", "interval second":
		t.Limits = seconds
	case "interval":
		t.Type = rows.Interval
		t.Limits = seconds
	case "uuid":
		t.Type = rows.UUID
	case "json", "jsonb":
		t.Type = rows.JSON
	case "character varying":
		t.Limits.Length = size(1, 0)
	case "name":
		t.Limits.Keeps = func(value []byte) bool { return len(value) <= syntax.MaxName }
	case `"char"`:
		t.Limits.Keeps = func(value []byte) bool { return len(value) <= 1 }
	default:
		t.Limits.Keeps = s.testOfParts(native, base)
	}
	t.Limits.Special = true
	return t
}

// finerFields finds, by the last field of an interval's type, a part of a value that the type would drop.
var finerFields = map[string]*regexp.Regexp{
	"year":   regexp.MustCompile(`(?i)[1-9]\d*( *[mwdhs]|:)|:[0:.]*[1-9]`),
	"month":  regexp.MustCompile(`(?i)[1-9]\d*( *(mi|[wdhs])|:)|:[0:.]*[1-9]`),
	"day":    regexp.MustCompile(`(?i)[1-9]\d*( *(mi|[hs])|:)|:[0:.]*[1-9]`),
	"hour":   regexp.MustCompile(`(?i)[1-9]\d* *(mi|s)|:[0:.]*[1-9]`),
	"minute": regexp.MustCompile(`(?i)[1-9]\d* *s|:\d+:[0.]*[1-9]`),
}

// testOfParts returns the test of a type that would drop an interval's finer fields, or round an array's elements. Otherwise it is nil.
func (s *session) testOfParts(native, base string) func(value []byte) bool {
	lastField := base[strings.LastIndex(base, " ")+1:]
	finer := finerFields[lastField]
	if finer != nil && strings.HasPrefix(base, "interval ") {
		return func(value []byte) bool { return !finer.Match(value) }
	}
	element, isArray := strings.CutSuffix(native, "[]")
	if !isArray {
		return nil
	}
	limits := s.TypeOf(element).Limits
	if !limits.HasScale {
		return nil
	}
	isRounded := func(item []byte) bool { return rows.FractionDigits(item) > max(0, limits.Scale) }
	return func(value []byte) bool { return !slices.ContainsFunc(bytes.Split(value, []byte(",")), isRounded) }
}

// column returns one of a type that may be a domain over another.
func (s *session) column(name, native, base string) sqldb.Column {
	c := sqldb.NewColumn(name, s.TypeOf(base))
	c.Native = native
	return c
}

// Declare takes any type that the server knows.
func (s *session) Declare(ctx context.Context, declaration string) (_ sqldb.Column, ok bool, _ error) {
	if t, isOwnName := sqldb.ParseDeclaredType(declaration); isOwnName {
		return sqldb.Column{Target: s.TypeOf(picked[t])}, true, nil
	}
	// As a regtype the text is data, and the server accepts nothing but a type's name.
	_, err := s.lookUp(ctx, "SELECT $1::regtype", declaration)
	if hasCode(err, syntaxOrAccessClass, dataClass) {
		return sqldb.Column{}, false, nil
	}
	if err != nil {
		return sqldb.Column{}, false, err
	}
	// A regtype drops the length or scale, which only a description gives.
	described, err := s.conn.Prepare(ctx, "", "SELECT NULL::"+declaration, nil)
	if err != nil {
		return sqldb.Column{}, false, s.explain(ctx, err)
	}
	field := described.Fields[0]
	found, err := s.lookUp(ctx, `
		SELECT pg_catalog.format_type($1::regtype, CASE WHEN $1::regtype = $2::oid THEN $3::int END), pg_catalog.format_type($2::oid, $3::int)`,
		declaration, fmt.Sprint(field.DataTypeOID), fmt.Sprint(field.TypeModifier))
	if err != nil {
		return sqldb.Column{}, false, err
	}
	return s.column("", found[0][0], found[0][1]), true, nil
}
