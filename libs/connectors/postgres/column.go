package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

type column struct {
	sqldb.Column
	// pinned says that changing it would break or lose something, or is not allowed.
	pinned bool
	// The type beneath any domains, with its length, precision or scale.
	oid      uint32
	modifier int32
	// numbersUsed counts all the columns that its table has ever had.
	numbersUsed int
}

const noModifier = -1

// fileTypes holds every value of a file's type exactly. They are spelled as format_type does.
var fileTypes = []string{
	csvfile.Text:        "text",
	csvfile.Boolean:     "boolean",
	csvfile.Integer:     "bigint",
	csvfile.Decimal:     "numeric",
	csvfile.Date:        "date",
	csvfile.Timestamp:   "timestamp without time zone",
	csvfile.TimestampTZ: "timestamp with time zone",
}

// DeclareColumn takes one of csvfile's types, or any that the server knows.
func (s *session) DeclareColumn(ctx context.Context, name, typeName string) (sqldb.Column, error) {
	if t, ok := csvfile.ParseType(typeName); ok {
		return sqldb.Column{Name: name, Type: fileTypes[t], Holds: t}, nil
	}
	// As a regtype the text is data, and the server accepts nothing but a type's name.
	_, err := s.lookUp(ctx, "SELECT $1::regtype", typeName)
	if hasCode(err, syntaxOrAccessClass, dataClass) {
		return sqldb.Column{}, sqldb.UnknownType(name, typeName)
	} else if err != nil {
		return sqldb.Column{}, err
	}
	// A regtype drops the length or scale, which only a description gives.
	described, err := s.conn.Prepare(ctx, "", "SELECT NULL::"+typeName, nil)
	if err != nil {
		return sqldb.Column{}, s.explain(ctx, err)
	}
	field := described.Fields[0]
	spelled, err := s.lookUp(ctx, "SELECT pg_catalog.format_type($1::regtype, CASE WHEN $1::regtype = $2::oid THEN $3::int END)",
		typeName, fmt.Sprint(field.DataTypeOID), fmt.Sprint(field.TypeModifier))
	if err != nil {
		return sqldb.Column{}, err
	}
	return sqldb.Column{Name: name, Type: spelled[0][0], Holds: fileTypeOf(field.DataTypeOID)}, nil
}

// columnsOf reads only the catalog, so it takes no lock on the table and needs no right to read it.
func (s *session) columnsOf(ctx context.Context, name sqltext.Name) ([]column, error) {
	rows, err := s.lookUp(ctx, `
		SELECT attname, pg_catalog.format_type(atttypid, atttypmod), base.type, base.modifier, atthasdef OR attidentity <> '',
		       attnotnull OR attacl IS NOT NULL OR relkind = 'p' OR relispartition OR NOT pg_catalog.pg_has_role(relowner, 'USAGE')
		       OR attnum = ANY (ARRAY(SELECT refobjsubid FROM pg_catalog.pg_depend
		                              WHERE refclassid = 'pg_catalog.pg_class'::regclass AND refobjid = $1::regclass)),
		       relnatts
		FROM pg_catalog.pg_class c
		JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped,
		LATERAL (WITH RECURSIVE beneath (depth, type, modifier) AS (
		             SELECT 0, atttypid, atttypmod
		             UNION ALL
		             SELECT depth + 1, typbasetype, typtypmod FROM beneath,
		             LATERAL (SELECT * FROM pg_catalog.pg_type t WHERE t.oid = beneath.type AND typtype = 'd' LIMIT 1) domain)
		         SELECT type, modifier FROM beneath ORDER BY depth DESC LIMIT 1) base
		WHERE c.oid = $1::regclass
		ORDER BY attnum`, syntax.Table(name))
	columns := make([]column, len(rows))
	for i, row := range rows {
		oid, _ := strconv.ParseUint(row[2], 10, 32)
		modifier, _ := strconv.ParseInt(row[3], 10, 32)
		c := column{pinned: row[5] == "t", oid: uint32(oid), modifier: int32(modifier)}
		c.numbersUsed, _ = strconv.Atoi(row[6])
		c.Column = sqldb.Column{
			Name: row[0], Type: row[1], Holds: fileTypeOf(c.oid), Automatic: row[4] == "t",
			Pinned: c.pinned, Settled: c.pinned || !slices.Contains(fileTypes, row[1]),
		}
		columns[i] = c
	}
	return columns, err
}

func (c column) definition() string { return syntax.Quote(c.Name) + " " + c.Type }

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return c.Name == name })
}

func columnList(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = syntax.Quote(c.Name)
	}
	return strings.Join(names, ", ")
}

func fileTypeOf(oid uint32) csvfile.Type {
	switch oid {
	case pgtype.BoolOID:
		return csvfile.Boolean
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return csvfile.Integer
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID, moneyOID:
		return csvfile.Decimal
	case pgtype.DateOID:
		return csvfile.Date
	case pgtype.TimestampOID:
		return csvfile.Timestamp
	case pgtype.TimestamptzOID:
		return csvfile.TimestampTZ
	}
	return csvfile.Text
}
