package mysql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// Stream implements [sqldb.Streamer].
func (s *session) Stream(source rows.Reader) sqldb.Batch { return s.Unstaged(source) }

// Insert implements [stdsql.Inserter]. It sends INSERTs where LOAD DATA LOCAL is off.
func (s *session) Insert(ctx context.Context, table sqltext.Name, columns []sqldb.Column, source rows.Reader) (int64, error) {
	newPacket := func() stdsql.Packet { return &loadPacket{session: s, table: table, columns: columns} }
	if !s.allowsLocalData {
		newPacket = func() stdsql.Packet { return &insertPacket{session: s, table: table, columns: columns} }
	}
	// A note is no fault, and would be counted among the warnings.
	if err := s.Send(ctx, "SET sql_notes = 0"); err != nil {
		return 0, err
	}
	count, err := stdsql.SendPackets(ctx, source, newPacket(), newPacket())
	if failure, ok := errors.AsType[*stdsql.PacketError](err); ok {
		err = locateRow(failure.Cause, source, failure.Before)
	}
	return count, cmp.Or(err, s.Send(ctx, "SET sql_notes = DEFAULT"))
}

// insertBytes is the size at which an INSERT is sent.
const insertBytes = 256 << 10

// An insertPacket is rows for an INSERT. It implements [stdsql.Packet].
type insertPacket struct {
	session *session
	table   sqltext.Name
	columns []sqldb.Column
	// values has a comma before each row.
	values []byte
}

func (p *insertPacket) Add(values [][]byte) (full bool) {
	p.values = append(p.values, ",("...)
	for i, value := range values {
		p.values = p.session.appendConstant(p.values, &p.columns[i], value)
		p.values = append(p.values, ',')
	}
	p.values[len(p.values)-1] = ')'
	return len(p.values) >= insertBytes
}

func (p *insertPacket) Send(ctx context.Context, _ int) error {
	syntax := p.session.syntax
	insert := "INSERT INTO " + syntax.Table(p.table) + " (" + sqldb.NameList(syntax, p.columns) + ") VALUES " + string(p.values[len(","):])
	p.values = p.values[:0]
	return p.session.Send(ctx, insert)
}

func (s *session) appendConstant(sql []byte, column *sqldb.Column, value []byte) []byte {
	value = spell(column, value)
	switch {
	case value == nil:
		return append(sql, "NULL"...)
	case column.Type == rows.Bytes && consistsOf(bytes.TrimPrefix(value, []byte(`\x`)), "0123456789abcdef"):
		sql = append(sql, "X'"...)
		sql = append(sql, bytes.TrimPrefix(value, []byte(`\x`))...)
		return append(sql, '\'')
	case needsNumber(column) && len(value) > 0 && consistsOf(value, "0123456789."):
		return append(sql, value...)
	default:
		return append(sql, s.syntax.String(string(value))...)
	}
}

// needsNumber is true of a BIT, which would take a string for its bytes, and of a YEAR, which would take '0' for 2000.
func needsNumber(column *sqldb.Column) bool {
	return strings.HasPrefix(column.Native, "bit") || strings.HasPrefix(column.Native, "year")
}

var digitOfTrue, digitOfFalse = []byte("1"), []byte("0")

// spell returns a value as the server reads it in a string.
func spell(column *sqldb.Column, value []byte) []byte {
	switch {
	case column.Type == rows.TimestampTZ:
		return bytes.TrimSuffix(value, []byte("+00:00"))
	case column.Type == rows.Boolean && string(value) == "true":
		return digitOfTrue
	case column.Type == rows.Boolean && string(value) == "false":
		return digitOfFalse
	case column.Limits.FloatBits == 32:
		return asDouble(value)
	default:
		return value
	}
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
