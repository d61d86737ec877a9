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
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/load"
)

// readValues gives each column of a list of rows the type that holds all its values. Text
// is never read as a number. An empty list takes the table's columns, and the declared ones.
func readValues(source *tasks.Dataset, declared map[string]string, existing []sqldb.Column, consume consumer) error {
	names := source.Columns
	if len(names) == 0 {
		names = knownColumns(declared, existing)
	}
	if len(names) == 0 {
		return fault.Permanent(errors.New("the list of rows is empty, so nothing says which columns the table has; set `columns`"))
	}
	rows := &valueRows{rows: make([][][]byte, len(source.Rows))}
	columns := make([]sqldb.Column, len(names))
	for i, name := range names {
		columns[i] = load.EmptyColumn(name)
		for n, row := range source.Rows {
			value, _ := row.Get(name)
			text, holds, err := spell(value)
			if err != nil {
				return &csvfile.Error{Line: n + 1, Column: name, Cause: err.Error()}
			}
			rows.rows[n] = append(rows.rows[n], text)
			if text == nil {
				continue
			} else if columns[i].Type == "" {
				holds = commonType(columns[i].Holds, holds)
			}
			columns[i] = sqldb.Column{Name: name, Holds: holds}
		}
	}
	return consume(columns, rows)
}

func knownColumns(declared map[string]string, existing []sqldb.Column) (names []string) {
	for _, c := range existing {
		names = append(names, c.Name)
	}
	declaredNames := slices.Sorted(maps.Keys(declared))
	for i, match := range csvfile.MatchNames(declaredNames, names) {
		if match < 0 {
			names = append(names, declaredNames[i])
		}
	}
	return names
}

func commonType(a, b csvfile.Type) csvfile.Type {
	switch {
	case a == b:
		return a
	case min(a, b) == csvfile.Integer && max(a, b) == csvfile.Decimal:
		return csvfile.Decimal
	default:
		return csvfile.Text
	}
}

// maxExponent keeps a number such as 1e999999999 from being written out.
const maxExponent = 1000

// spell returns a value as its type is spelled. A list or a mapping becomes JSON.
func spell(value template.Value) ([]byte, csvfile.Type, error) {
	switch value := value.(type) {
	case nil:
		return nil, csvfile.Text, nil
	case bool:
		return strconv.AppendBool(nil, value), csvfile.Boolean, nil
	case int64:
		return strconv.AppendInt(nil, value, 10), csvfile.Integer, nil
	case float64:
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			return strconv.AppendFloat(nil, value, 'f', -1, 64), csvfile.Decimal, nil
		}
	case template.Decimal:
		if !strings.ContainsAny(string(value), "eE") {
			return []byte(value), csvfile.Decimal, nil
		} else if number, err := decimal.NewFromString(string(value)); err == nil && max(number.Exponent(), -number.Exponent()) <= maxExponent {
			return []byte(number.String()), csvfile.Decimal, nil
		}
	case *template.List, *template.Dict:
		document, err := template.ToJSON(value)
		return document, csvfile.Text, err
	}
	if moment, kind, ok := template.AsTime(value); ok {
		form := momentForms[kind]
		return moment.AppendFormat(nil, form.layout), form.holds, nil
	}
	text, err := template.Str(value)
	return append([]byte{}, text...), csvfile.Text, err
}

var momentForms = [...]struct {
	holds  csvfile.Type
	layout string
}{ // by template.TimeKind
	{csvfile.Date, "2006-01-02"},
	{csvfile.Timestamp, "2006-01-02 15:04:05.999999"},
	{csvfile.TimestampTZ, "2006-01-02 15:04:05.999999-07:00"},
}

type valueRows struct {
	sqldb.Numbered
	rows [][][]byte
}

func (r *valueRows) Next() bool {
	r.Count++
	return r.Count <= len(r.rows)
}

func (r *valueRows) Values() [][]byte { return r.rows[r.Count-1] }
func (r *valueRows) Err() error       { return nil }
