package postgres

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) Read(ctx context.Context, statement *sqltext.Statement, consume func(rows.Reader) error) (err error) {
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
	reader, err := s.newReader(ctx, described.Fields, explain)
	if err != nil {
		return err
	}
	if err := s.allowSlowReading(ctx); err != nil {
		return err
	}
	reading, abandon := context.WithCancel(ctx)
	defer abandon()
	reader.result = s.conn.ExecParams(reading, form.SQL, values, types, nil, nil)
	err = consume(reader)
	if err != nil && !reader.ended {
		abandon() // or closing would read the rest
	}
	_, closeErr := reader.result.Close()
	if err != nil {
		return err
	}
	return explain(closeErr)
}

func (s *session) newReader(ctx context.Context, fields []pgconn.FieldDescription, explain func(error) error) (*resultReader, error) {
	columns, err := s.describe(ctx, fields)
	if err != nil {
		return nil, err
	}
	format, err := s.moneyFormatFor(ctx, columns)
	reader := &resultReader{columns: columns, explain: explain}
	for i, c := range columns {
		appendValue := reformatters[c.Type]
		if c.Native == money {
			appendValue = format.appendDecimal
		}
		if appendValue != nil {
			reader.reformatted = append(reader.reformatted, reformatted{column: i, appendValue: appendValue})
		}
	}
	return reader, err
}

// describe names the types of a result. One that is not built in, such as an enum, counts
// as text, since another database would not have it.
func (s *session) describe(ctx context.Context, fields []pgconn.FieldDescription) ([]rows.Column, error) {
	const firstUserOID, noModifier = 16384, -1
	var oids, modifiers []string
	for _, field := range fields {
		if field.DataTypeOID >= firstUserOID {
			field.DataTypeOID = pgtype.TextOID
			field.TypeModifier = noModifier
		}
		oids = append(oids, fmt.Sprint(field.DataTypeOID))
		modifiers = append(modifiers, fmt.Sprint(field.TypeModifier))
	}
	natives, err := s.lookUp(ctx, `
		SELECT pg_catalog.format_type(type, modifier) FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY AS f (type, modifier, n) ORDER BY n`,
		"{"+strings.Join(oids, ",")+"}", "{"+strings.Join(modifiers, ",")+"}")
	if err != nil {
		return nil, err
	}
	columns := make([]rows.Column, len(fields))
	for i, field := range fields {
		columns[i] = s.TypeOf(natives[i][0]).Column
		columns[i].Name = field.Name
		columns[i].Verified = true
	}
	return columns, nil
}

// reformatters append a value in the form of its [rows.Type], for the types where the server's differs.
var reformatters = map[rows.Type]func(dst, text []byte) []byte{
	rows.Boolean: func(dst, text []byte) []byte { return strconv.AppendBool(dst, text[0] == 't') },
	rows.Float:   withoutExponent,
	rows.TimestampTZ: func(dst, text []byte) []byte {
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
	return rows.AppendFloat(dst, number, 64)
}

type reformatted struct {
	column      int
	appendValue func(dst, text []byte) []byte
	buffer      []byte
}

// resultReader implements [rows.Reader].
type resultReader struct {
	rows.Counter
	result      *pgconn.ResultReader
	columns     []rows.Column
	explain     func(error) error
	reformatted []reformatted
	values      [][]byte
	ended       bool
}

func (r *resultReader) Columns() []rows.Column { return r.columns }
func (r *resultReader) Values() [][]byte       { return r.values }

func (r *resultReader) Next() bool {
	if !r.ended {
		r.ended = !r.result.NextRow()
	}
	if r.ended {
		return false
	}
	r.Count++
	r.values = append(r.values[:0], r.result.Values()...)
	for i := range r.reformatted {
		c := &r.reformatted[i]
		if r.values[c.column] != nil {
			c.buffer = c.appendValue(c.buffer[:0], r.values[c.column])
			r.values[c.column] = c.buffer
		}
	}
	return true
}

func (r *resultReader) Err() error {
	if !r.ended {
		return nil
	}
	_, err := r.result.Close()
	return r.explain(err)
}
