package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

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
	switch typeModifier.ReplaceAllString(native, "") {
	case "boolean":
		t.Type = rows.Boolean
	case "smallint", "integer", "bigint":
		t.Type = rows.Integer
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
	}
	t.Limits.Special = true
	return t
}

// column returns one of a type that may be a domain over another.
func (s *session) column(name, native, base string) sqldb.Column {
	c := sqldb.NewColumn(name, s.TypeOf(base))
	c.Native = native
	return c
}

// Declare takes any type that the server knows.
func (s *session) Declare(ctx context.Context, declaration string) (_ sqldb.Column, ok bool, _ error) {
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
