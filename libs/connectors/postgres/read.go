package postgres

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) WholeTable(name string) (sqldb.Statement, error) { return syntax.WholeTable(name) }

func (s *session) Read(ctx context.Context, query sqldb.Statement, consume func([]sqldb.Column, sqldb.Rows) error) (err error) {
	statement := query.(*sqltext.Statement)
	s.ranAuthorSQL = true
	ctx, end := s.startSpan(ctx, statement.Verb, statement.Redacted)
	defer func() { end(err) }()
	form, values, types, err := s.chooseForm(ctx, statement)
	if err != nil {
		return err
	}
	explain := func(err error) error { return place(s.explain(ctx, err), statement, form) }
	described, err := s.conn.Prepare(ctx, "", form.SQL, types)
	if err != nil {
		return explain(err)
	}
	columns, err := s.describe(ctx, described.Fields)
	if err != nil {
		return err
	}

	if err := s.allowSlowReading(ctx); err != nil {
		return err
	}
	reading, abandon := context.WithCancel(ctx)
	defer abandon()
	rows := &resultRows{result: s.conn.ExecParams(reading, form.SQL, values, types, nil, nil), explain: explain}
	for i, field := range described.Fields {
		if respell := respellings[field.DataTypeOID]; respell != nil {
			rows.respelled = append(rows.respelled, respelled{column: i, respell: respell})
		}
	}
	err = consume(columns, rows)
	if err != nil && !rows.ended {
		abandon() // or closing would read the rest
	}
	if _, closeErr := rows.result.Close(); err == nil {
		return explain(closeErr)
	}
	return err
}

// describe names the types of a result. One that is not built in, such as an enum, counts
// as text, since another database would not have it.
func (s *session) describe(ctx context.Context, fields []pgconn.FieldDescription) ([]sqldb.Column, error) {
	const firstUserOID = 16384
	oids, modifiers := make([]string, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		oids[i], modifiers[i] = fmt.Sprint(field.DataTypeOID), fmt.Sprint(field.TypeModifier)
		if field.DataTypeOID >= firstUserOID {
			oids[i] = fmt.Sprint(pgtype.TextOID)
			modifiers[i] = fmt.Sprint(noModifier)
		}
	}
	spelled, err := s.lookUp(ctx, `
		SELECT pg_catalog.format_type(type, modifier) FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY AS f (type, modifier, n) ORDER BY n`,
		"{"+strings.Join(oids, ",")+"}", "{"+strings.Join(modifiers, ",")+"}")
	if err != nil {
		return nil, err
	}
	columns := make([]sqldb.Column, len(fields))
	for i, field := range fields {
		columns[i] = sqldb.Column{Name: field.Name, Type: spelled[i][0], Holds: fileTypeOf(field.DataTypeOID)}
		if field.DataTypeOID == moneyOID {
			columns[i].Holds = csvfile.Text // it comes with a currency sign
		}
	}
	return columns, nil
}

// respellings append a value as [csvfile.Type] spells it, for the types where the server differs.
var respellings = map[uint32]func(dst, text []byte) []byte{
	pgtype.BoolOID:   func(dst, text []byte) []byte { return strconv.AppendBool(dst, text[0] == 't') },
	pgtype.Float4OID: withoutExponent,
	pgtype.Float8OID: withoutExponent,
	pgtype.TimestamptzOID: func(dst, text []byte) []byte {
		if sign := text[len(text)-len("+01")]; sign == '+' || sign == '-' {
			return append(append(dst, text...), ":00"...)
		}
		return append(dst, text...)
	},
}

func withoutExponent(dst, text []byte) []byte {
	if bytes.IndexByte(text, 'e') < 0 {
		return append(dst, text...)
	}
	number, _ := strconv.ParseFloat(string(text), 64)
	return strconv.AppendFloat(dst, number, 'f', -1, 64)
}

type respelled struct {
	column  int
	respell func(dst, text []byte) []byte
	buffer  []byte
}

// resultRows implements [sqldb.Rows].
type resultRows struct {
	sqldb.Numbered
	result    *pgconn.ResultReader
	explain   func(error) error
	respelled []respelled
	values    [][]byte
	ended     bool
}

func (r *resultRows) Next() bool {
	r.ended = r.ended || !r.result.NextRow()
	if r.ended {
		return false
	}
	r.Count++
	r.values = append(r.values[:0], r.result.Values()...)
	for i := range r.respelled {
		if c := &r.respelled[i]; r.values[c.column] != nil {
			c.buffer = c.respell(c.buffer[:0], r.values[c.column])
			r.values[c.column] = c.buffer
		}
	}
	return true
}

func (r *resultRows) Err() error {
	if !r.ended {
		return nil
	}
	_, err := r.result.Close()
	return r.explain(err)
}

func (r *resultRows) Values() [][]byte { return r.values }
