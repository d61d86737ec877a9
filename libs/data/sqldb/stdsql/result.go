package stdsql

import (
	"cmp"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

const (
	timestampLayout = "2006-01-02 15:04:05.999999999"
	zonedLayout     = timestampLayout + "-07:00"
)

// A result is the rows of a query. It implements [sqldb.Rows] and, for the current one, [sqldb.Row].
type result struct {
	sqldb.Numbered
	engine  *Engine
	rows    *sql.Rows
	columns []sqldb.Column
	limits  []Limits
	explain func(error) error

	raw, targets []any
	values       [][]byte
	spelled      [][]byte // the buffers of values
	peeked       bool
	err          error
}

func newResult(engine *Engine, rows *sql.Rows) (*result, error) {
	types, err := rows.ColumnTypes()
	n := len(types)
	r := &result{engine: engine, rows: rows, raw: make([]any, n), values: make([][]byte, n), spelled: make([][]byte, n)}
	for i, t := range types {
		name := strings.ToLower(t.DatabaseTypeName())
		if precision, scale, ok := t.DecimalSize(); ok && name == "decimal" {
			name = fmt.Sprintf("decimal(%d,%d)", precision, scale)
		}
		if engine.ResultType != nil {
			name = engine.ResultType(t)
		}
		label := t.Name()
		if engine.Collation != "" { // an expression is named by its text
			label = strings.ReplaceAll(label, " COLLATE "+engine.Collation, "")
		}
		r.limits = append(r.limits, engine.Limits(name))
		r.targets = append(r.targets, &r.raw[i])
		r.columns = append(r.columns, sqldb.Column{Name: label, Type: name, Holds: r.limits[i].Holds})
		r.spelled[i] = []byte{}
	}
	return r, err
}

// describe returns the columns. One with no type, as SQLite's expressions have, goes by its first value.
func (r *result) describe() []sqldb.Column {
	r.peeked = r.Next()
	columns := slices.Clone(r.columns)
	for i, c := range columns {
		if c.Type == "" && r.IsNumber(i) {
			columns[i].Holds = csvfile.Decimal
		}
	}
	return columns
}

// drain gives the sink, which may be nil, at most limit rows unless that is -1.
func (r *result) drain(sink sqldb.RowSink, limit int64) (count int64) {
	if sink != nil && len(r.columns) > 0 {
		names := make([]string, len(r.columns))
		for i, c := range r.columns {
			names[i] = c.Name
		}
		sink.Columns(names)
	}
	for ; count != limit && r.Next(); count++ {
		if sink != nil {
			sink.Row(r)
		}
	}
	return count
}

func (r *result) Next() bool {
	if r.peeked {
		r.peeked = false
		return true
	}
	if r.err != nil || !r.rows.Next() {
		return false
	}
	r.err = r.rows.Scan(r.targets...)
	if r.err != nil {
		return false
	}
	for i, value := range r.raw {
		r.values[i] = nil
		if value == nil {
			continue
		}
		if r.engine.Value != nil {
			value = r.engine.Value(r.columns[i].Type, value)
		}
		r.spelled[i] = spell(r.spelled[i][:0], value, r.limits[i])
		r.values[i] = r.spelled[i]
	}
	r.Count++
	return true
}

// spell appends a driver's value as [csvfile.Type] shows. Bytes are \x and hexadecimal digits.
func spell(dst []byte, value any, limits Limits) []byte {
	switch v := value.(type) {
	case string:
		return append(dst, v...)
	case []byte:
		if limits.Binary || !utf8.Valid(v) {
			return hex.AppendEncode(append(dst, `\x`...), v)
		}
		dst = append(dst, v...)
		if limits.Holds == csvfile.TimestampTZ {
			dst = append(dst, "+00:00"...)
		}
		return dst
	case int64:
		if limits.Holds == csvfile.Boolean && (v == 0 || v == 1) {
			return strconv.AppendBool(dst, v == 1)
		}
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return strconv.AppendFloat(dst, float64(v), 'f', -1, 32)
	case float64:
		return strconv.AppendFloat(dst, v, 'f', -1, cmp.Or(limits.FloatBits, 64))
	case time.Time:
		if _, offset := v.Zone(); offset != 0 || limits.Holds == csvfile.TimestampTZ {
			return v.AppendFormat(dst, zonedLayout)
		} else if limits.Holds == csvfile.Date && v.Equal(v.Truncate(24*time.Hour)) {
			return v.AppendFormat(dst, time.DateOnly)
		}
		return v.AppendFormat(dst, timestampLayout)
	}
	return fmt.Append(dst, value)
}

func (r *result) Values() [][]byte       { return r.values }
func (r *result) Err() error             { return r.explain(cmp.Or(r.err, r.rows.Err())) }
func (r *result) Text(column int) []byte { return r.values[column] }

func (r *result) IsNumber(column int) bool {
	holds := r.limits[column].Holds
	switch r.raw[column].(type) {
	case int64, float64:
		return holds != csvfile.Boolean
	}
	return holds == csvfile.Integer || holds == csvfile.Decimal
}

func (r *result) AppendJSON(dst []byte, column int) []byte {
	text, holds := r.values[column], r.limits[column].Holds
	switch {
	case text == nil:
		return append(dst, "null"...)
	case (r.IsNumber(column) || holds == csvfile.Boolean || r.columns[column].Type == "json") && json.Valid(text):
		return append(dst, text...)
	case holds == csvfile.Timestamp || holds == csvfile.TimestampTZ:
		text = []byte(strings.Replace(string(text), " ", "T", 1))
	}
	return sqldb.AppendJSONString(dst, text)
}
