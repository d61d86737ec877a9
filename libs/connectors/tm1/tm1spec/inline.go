package tm1spec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Fold returns the form in which TM1 compares names: without spaces, and in lower case.
func Fold(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "")) }

// CheckColumns refuses a table in which a name could mean either of two columns.
func CheckColumns(names []string) error {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[Fold(name)] {
			return fmt.Errorf("two columns are called %q", name)
		}
		seen[Fold(name)] = true
	}
	return nil
}

// TextOf formats a name or a cell's value that a workflow gives. None is empty.
func TextOf(v template.Value) (string, error) {
	switch v.(type) {
	case nil:
		return "", nil
	case *template.List, *template.Dict:
		return "", fmt.Errorf("expected a name or a value, not %s", template.TypeName(v))
	default:
		return template.Str(v)
	}
}

// Names are written as a list, as one name, or as the keys of a mapping.
type Names []string

// Set implements [tasks.Setter].
func (n *Names) Set(v template.Value) error {
	if dict, ok := v.(*template.Dict); ok {
		*n = dict.Keys()
		return nil
	}
	*n = nil
	for _, item := range tasks.Items(v) {
		name, err := TextOf(item)
		if err != nil {
			return err
		}
		*n = append(*n, name)
	}
	return nil
}

// ParseInline reads a table that is written in a workflow: a list of mappings, a mapping of lists,
// or `columns` and `rows`. Each row has a value for each name, which [TextOf] accepts.
func ParseInline(v template.Value) (names []string, rows [][]template.Value, err error) {
	names, written, err := splitInline(v)
	if err != nil {
		return nil, nil, err
	}
	rows = make([][]template.Value, len(written))
	for i, row := range written {
		rows[i], err = valuesOfRow(row, names)
		if err != nil {
			return nil, nil, fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return names, rows, CheckColumns(names)
}

func valuesOfRow(row template.Value, names []string) ([]template.Value, error) {
	var values []template.Value
	list, isList := row.(*template.List)
	dict, isDict := row.(*template.Dict)
	switch {
	case isList && len(list.Items()) == len(names):
		values = list.Items()
	case isDict:
		values = make([]template.Value, len(names))
		for i, name := range names {
			values[i], _ = dict.Get(name)
		}
	default:
		return nil, fmt.Errorf("expected a mapping, or a list of %d values", len(names))
	}
	for _, value := range values {
		if _, err := TextOf(value); err != nil {
			return nil, err
		}
	}
	return values, nil
}

var errNotInline = errors.New("expected a list of mappings, a mapping of equally long lists, or `columns` and `rows`")

func splitInline(v template.Value) (names Names, rows []template.Value, err error) {
	dict, isDict := v.(*template.Dict)
	if !isDict {
		var records tasks.Dataset
		if records.Set(v) != nil || records.IsTable() {
			return nil, nil, errNotInline
		}
		return records.Columns, tasks.Items(v), nil
	}
	columns, hasColumns := dict.Get("columns")
	given, hasRows := dict.Get("rows")
	if !hasColumns || !hasRows {
		rows, err = transpose(dict)
		return dict.Keys(), rows, err
	}
	if err := tasks.CheckResultKeys(dict); err != nil {
		return nil, nil, err
	}
	if failure, ok := given.(template.Failure); ok {
		return nil, nil, failure.Err
	}
	err = names.Set(columns)
	return names, tasks.Items(given), err
}

// transpose turns a mapping of columns into a list for each row.
func transpose(columns *template.Dict) ([]template.Value, error) {
	var byRow [][]template.Value
	for i, name := range columns.Keys() {
		written, _ := columns.Get(name)
		column, isList := written.(*template.List)
		if isList && i == 0 {
			byRow = make([][]template.Value, len(column.Items()))
		}
		if !isList || len(column.Items()) != len(byRow) {
			return nil, errNotInline
		}
		for row, value := range column.Items() {
			byRow[row] = append(byRow[row], value)
		}
	}
	rows := make([]template.Value, len(byRow))
	for i, row := range byRow {
		rows[i] = template.NewList(row...)
	}
	return rows, nil
}
