package sqltask

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// readValues gives each column of a list of rows the type that holds all its values. Text
// is never read as a number. An empty list takes the table's columns, and the declared ones.
func readValues(from source, declared map[string]string, existing []sqldb.Column, consume consumer) error {
	names := from.Columns
	if len(names) == 0 {
		names = knownColumns(declared, existing, from.Rename)
	}
	if len(names) == 0 {
		return fault.Permanent(errors.New("the list of rows is empty, so nothing says which columns the table has; set `columns`"))
	}
	values := make([][][]byte, len(from.Rows))
	columns := make([]rows.Column, len(names))
	for i, name := range names {
		column := &columns[i]
		*column = rows.Column{Name: name, Empty: true}
		for n, row := range from.Rows {
			value, _ := row.Get(name)
			text, t, err := formatValue(value)
			if err != nil {
				return &rows.Error{Position: rows.Position{Row: n + 1}, Column: name, Cause: err.Error()}
			}
			values[n] = append(values[n], text)
			if text == nil || slices.Contains(from.Nulls, string(text)) {
				continue
			}
			if !column.Empty {
				t = commonType(column.Type, t)
			}
			column.Type = t
			column.Empty = false
		}
	}
	return consume(rows.FromSlice(columns, values))
}

// knownColumns returns the names that a source would have for the table's columns and the declared ones.
func knownColumns(declared map[string]string, existing []sqldb.Column, renames map[string]string) []string {
	names := sqldb.Names(existing)
	declaredNames := slices.Sorted(maps.Keys(declared))
	for i, match := range rows.MatchNames(declaredNames, names) {
		if match < 0 {
			names = append(names, declaredNames[i])
		}
	}
	oldNames := slices.Sorted(maps.Keys(renames))
	newNames := make([]string, len(oldNames))
	for i, old := range oldNames {
		newNames[i] = renames[old]
	}
	for i, match := range rows.MatchNames(newNames, names) {
		if match >= 0 {
			names[match] = oldNames[i]
		}
	}
	return names
}

func commonType(a, b rows.Type) rows.Type {
	switch {
	case a == b:
		return a
	case a.IsNumber() && b.IsNumber():
		return rows.Decimal
	default:
		return rows.Text
	}
}

// maxExponent keeps a number such as 1e999999999 from being written out.
const maxExponent = 1000

// timeTypes has the type of each [template.TimeKind].
var timeTypes = [...]rows.Type{rows.Date, rows.Timestamp, rows.TimestampTZ}

// formatValue returns a value in the form of its type. A list or a mapping becomes JSON, as text.
func formatValue(value template.Value) ([]byte, rows.Type, error) {
	switch value := value.(type) {
	case nil:
		return nil, rows.Text, nil
	case bool:
		return strconv.AppendBool(nil, value), rows.Boolean, nil
	case int64:
		return strconv.AppendInt(nil, value, 10), rows.Integer, nil
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return rows.AppendFloat(nil, value, 64), rows.Decimal, nil
		}
	case template.Decimal:
		if !strings.ContainsAny(string(value), "eE") {
			return []byte(value), rows.Decimal, nil
		}
		number, err := decimal.NewFromString(string(value))
		if err == nil && max(number.Exponent(), -number.Exponent()) <= maxExponent {
			return []byte(number.String()), rows.Decimal, nil
		}
	case *template.List, *template.Dict:
		document, err := template.ToJSON(value)
		return document, rows.Text, err
	}
	if instant, kind, ok := template.AsTime(value); ok {
		return rows.AppendTime(nil, instant, timeTypes[kind]), timeTypes[kind], nil
	}
	text, err := template.Str(value)
	return append([]byte{}, text...), rows.Text, err
}
