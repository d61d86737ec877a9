package mysql

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// batchBytes is the size at which an INSERT is sent.
const batchBytes = 256 << 10

func (s *session) ScratchName(schema, name string) sqltext.Name {
	return sqltext.Name{Schema: schema, Table: name}
}

func (s *session) DropScratchSQL(scratch sqltext.Name) string {
	return "DROP TEMPORARY TABLE IF EXISTS " + s.syntax.Table(scratch)
}

// CreateScratch keeps the types that are not text, since a row of InnoDB has room for only some 400 columns of text.
func (s *session) CreateScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column) error {
	definitions := sqldb.List(columns, func(c sqldb.Column) string {
		if c.Native == "" || c.Type == rows.Text {
			c.Native = picked[rows.Text]
		}
		return s.syntax.Quote(c.Name) + " " + allowingNull(c).Native
	})
	return s.Send(ctx, "CREATE TEMPORARY TABLE "+s.syntax.Table(scratch)+" ("+s.withPrimaryKey(definitions)+") DEFAULT CHARSET=utf8mb4")
}

// withPrimaryKey adds an invisible key to a table's definitions, if the server would otherwise refuse the table or add one itself.
func (s *session) withPrimaryKey(definitions ...string) string {
	if s.needsPrimaryKey {
		definitions = slices.Insert(definitions, 0, "sluice_row_id bigint unsigned NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY")
	}
	return strings.Join(definitions, ", ")
}

// ScratchFromQuery indexes the keys, without which a join would compare every pair of rows.
func (s *session) ScratchFromQuery(scratch sqltext.Name, query *sqltext.Statement, staging *sqldb.Staging) *sqltext.Statement {
	var indexes []string
	if staging != nil && len(staging.Keys) > 0 {
		indexes = append(indexes, s.indexOn(staging.Keys))
	}
	definitions := s.withPrimaryKey(indexes...)
	if definitions != "" {
		definitions = " (" + definitions + ")"
	}
	return query.Within("CREATE TEMPORARY TABLE "+s.syntax.Table(scratch)+definitions+" AS ", "")
}

func (s *session) indexOn(keys []sqldb.Column) string {
	return "KEY (" + sqldb.List(keys, func(key sqldb.Column) string { return s.indexPart(key, len(keys)) }) + ")"
}

// indexPart names a column in an index of so many, with as much of a long value as fits.
func (s *session) indexPart(key sqldb.Column, parts int) string {
	const indexedCharacters, tinyCharacters = 700, 63 // at four bytes each
	prefix := indexedCharacters / parts
	if strings.HasPrefix(key.Native, "tiny") {
		prefix = min(prefix, tinyCharacters)
	}
	isLong := strings.HasSuffix(key.Native, "text") || strings.HasSuffix(key.Native, "blob") || key.Limits.Length > prefix
	if isLong {
		return s.syntax.Quote(key.Name) + "(" + strconv.Itoa(prefix) + ")"
	}
	return s.syntax.Quote(key.Name)
}

// FillScratch sends INSERTs, since LOAD DATA LOCAL makes warnings of errors.
func (s *session) FillScratch(ctx context.Context, scratch sqltext.Name, columns []sqldb.Column, source rows.Reader) (int64, error) {
	start := "INSERT INTO " + s.syntax.Table(scratch) + " VALUES "
	batch := []byte(start)
	read, sent := 0, 0
	flush := func() error {
		err := s.Send(ctx, string(batch[:len(batch)-len(",")]))
		err = s.LocateRow(err, source, sent)
		batch = batch[:len(start)]
		sent = read
		return err
	}
	for source.Next() {
		read++
		batch = s.appendRow(batch, columns, source.Values())
		if len(batch) < batchBytes {
			continue
		}
		if err := flush(); err != nil {
			return 0, err
		}
	}
	if err := cmp.Or(source.Err(), ctx.Err()); err != nil || read == sent {
		return int64(read), err
	}
	return int64(read), flush()
}

// appendRow appends a row of VALUES, and a comma.
func (s *session) appendRow(sql []byte, columns []sqldb.Column, values [][]byte) []byte {
	sql = append(sql, '(')
	for i, value := range values {
		sql = s.appendConstant(sql, &columns[i], value)
		sql = append(sql, ',')
	}
	return append(sql[:len(sql)-len(",")], "),"...)
}

func (s *session) appendConstant(sql []byte, column *sqldb.Column, value []byte) []byte {
	switch {
	case value == nil:
		return append(sql, "NULL"...)
	case column.Type == rows.Bytes && consistsOf(bytes.TrimPrefix(value, []byte(`\x`)), "0123456789abcdef"):
		sql = append(sql, "X'"...)
		sql = append(sql, bytes.TrimPrefix(value, []byte(`\x`))...)
		return append(sql, '\'')
	case column.Type == rows.TimestampTZ:
		value = bytes.TrimSuffix(value, []byte("+00:00"))
	case column.Type == rows.Boolean:
		value = []byte(stdsql.BooleanAsDigit(string(value)))
	case column.Limits.FloatBits == 32:
		value = asDouble(value)
	}
	// A BIT would take a string for its bytes, and a YEAR '0' for 2000.
	needsNumber := strings.HasPrefix(column.Native, "bit") || strings.HasPrefix(column.Native, "year")
	if needsNumber && len(value) > 0 && consistsOf(value, "0123456789.") {
		return append(sql, value...)
	}
	return append(sql, s.syntax.String(string(value))...)
}

// asDouble gives a 32-bit float the digits of the double that equals it. The server reads it as a
// double first, and would round its shorter form to a neighbour, or find it out of range.
func asDouble(value []byte) []byte {
	number, err := strconv.ParseFloat(string(value), 32)
	if err != nil {
		return value
	}
	return strconv.AppendFloat(nil, number, 'g', -1, 64)
}

func consistsOf(text []byte, characters string) bool { return len(bytes.Trim(text, characters)) == 0 }

func (s *session) CopyRows(ctx context.Context, into sqltext.Name, columns []sqldb.Column, from sqltext.Name) (int64, error) {
	return s.Exec(ctx, sqltext.Own(stdsql.CopySQL(s.syntax, into, columns, from)))
}
