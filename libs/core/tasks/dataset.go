package tasks

import (
	"fmt"
	"reflect"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A Dataset is rows for a task to read: a table on any connection, a frame, or the rows themselves.
type Dataset struct {
	// Table has no Connection if the dataset is a Frame or Rows.
	Table template.Table
	// Frame has no Key if it is not.
	Frame Frame
	// Columns has every key of the Rows, in the order in which they are first met.
	Columns []string
	Rows    []*template.Dict
}

// IsTable reports whether the rows are in a database.
func (d *Dataset) IsTable() bool { return d.Table.Connection != "" }

// Set implements [Setter]. It takes a table, a frame, a list of mappings, or the output of a `sql` task.
func (d *Dataset) Set(v template.Value) error {
	if dict, ok := v.(*template.Dict); ok {
		if err := refuseUnknown(dict, DatasetKeys(dict.Keys())); err != nil {
			return err
		}
	}
	if frame, ok := FrameOf(v); ok {
		d.Frame = frame
		return nil
	}
	if result, ok := v.(*template.Dict); ok {
		if rows, isResult := result.Get("rows"); isResult {
			if columns, ok := result.Get("columns"); ok {
				if err := assign(reflect.ValueOf(&d.Columns).Elem(), columns); err != nil {
					return fmt.Errorf("columns: %w", err)
				}
			}
			v = rows
		}
	}
	switch v := v.(type) {
	case template.Failure:
		return v.Err
	case *template.List:
		return d.setRows(v.Items())
	}
	if assignTable(&d.Table, v) != nil {
		return mismatch(`a table, such as "{{ tasks.load.output }}" or {connection: local, table: sales}, a frame, or a list of rows`, v)
	}
	return nil
}

func (d *Dataset) setRows(items []template.Value) error {
	known := map[string]bool{}
	for _, name := range d.Columns {
		known[name] = true
	}
	for i, item := range items {
		row, ok := item.(*template.Dict)
		if !ok {
			return fmt.Errorf("row %d: %w", i+1, mismatch("a mapping of column names to values", item))
		}
		for _, name := range row.Keys() {
			if !known[name] {
				known[name] = true
				d.Columns = append(d.Columns, name)
			}
		}
		d.Rows = append(d.Rows, row)
	}
	return nil
}
