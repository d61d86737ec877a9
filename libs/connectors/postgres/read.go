package postgres

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

func (s *session) Read(ctx context.Context, statement *sqltext.Statement, consume func(rows.Reader) error) (err error) {
	ctx, end := s.startSpan(ctx, statement.Verb, statement.Redacted)
	defer func() { end(err) }()
	reading, abandon := context.WithCancel(ctx)
	defer abandon()
	reader, err := s.prepareReader(reading, statement)
	if err != nil {
		return err
	}
	if err := s.allowSlowReading(ctx); err != nil {
		return err
	}
	err = consume(reader)
	switch {
	case err == nil:
		return reader.close()
	case reader.result == nil:
		return err
	case !reader.ended:
		abandon() // or closing would read the rest
	}
	_ = reader.close()
	return err
}

// prepareReader describes a query's result. The query runs once the reader is asked for a row, by when its form is known.
func (s *session) prepareReader(ctx context.Context, statement *sqltext.Statement) (*resultReader, error) {
	s.ranAuthorSQL = true
	form, values, types, err := s.chooseForm(ctx, statement)
	if err != nil {
		return nil, err
	}
	reader := &resultReader{explain: func(err error) error { return place(s.explain(ctx, err), statement, form) }}
	reader.run = func() *pgconn.ResultReader {
		return s.conn.ExecParams(ctx, form.SQL, values, types, nil, reader.formats)
	}
	described, err := s.conn.Prepare(ctx, "", form.SQL, types)
	if err != nil {
		return nil, reader.explain(err)
	}
	reader.fields = described.Fields
	reader.columns, err = s.describe(ctx, reader.fields)
	if err != nil {
		return nil, err
	}
	format, err := s.moneyFormatFor(ctx, reader.columns)
	for i, c := range reader.columns {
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

// resultReader implements [rows.RawReader].
type resultReader struct {
	rows.Counter
	fields  []pgconn.FieldDescription
	columns []rows.Column
	explain func(error) error
	// formats is nil for text.
	formats     []int16
	reformatted []reformatted

	run    func() *pgconn.ResultReader
	result *pgconn.ResultReader
	values [][]byte
	ended  bool
	err    error
}

func (r *resultReader) Columns() []rows.Column { return r.columns }
func (r *resultReader) Values() [][]byte       { return r.values }

// UseRawForm declines for a type whose binary form may mean something else on another server, as money's does.
func (r *resultReader) UseRawForm(form string) bool {
	if form != binaryForm || r.result != nil {
		return false
	}
	formats := make([]int16, len(r.columns))
	for i, c := range r.columns {
		switch {
		case c.Native == "text": // which is the same in both forms, and may stand for a user's type that is not
			formats[i] = pgtype.TextFormatCode
		case binaryEncoderFor(c.Native) != nil, c.Type == rows.Time, c.Type == rows.Interval:
			formats[i] = pgtype.BinaryFormatCode
		default:
			return false
		}
	}
	r.formats = formats
	r.reformatted = nil
	return true
}

func (r *resultReader) start() {
	r.result = r.run()
	fields := r.result.FieldDescriptions()
	hasSameType := func(a, b pgconn.FieldDescription) bool {
		return a.DataTypeOID == b.DataTypeOID && a.TypeModifier == b.TypeModifier
	}
	if len(fields) > 0 && !slices.EqualFunc(fields, r.fields, hasSameType) {
		r.err = errors.New("the source's columns changed just as it was being read")
	}
}

// close runs the query even if no row was asked for, since it may fail.
func (r *resultReader) close() error {
	if r.result == nil {
		r.start()
	}
	_, err := r.result.Close()
	return cmp.Or(r.err, r.explain(err))
}

func (r *resultReader) Next() bool {
	if r.result == nil {
		r.start()
	}
	if r.ended || r.err != nil {
		return false
	}
	r.ended = !r.result.NextRow()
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
		return r.err
	}
	return r.close()
}
