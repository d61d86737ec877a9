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
	// Selection narrows the Table. If it has SQL, the Table has no Name.
	Selection Selection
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
		if err := refuseUnknown(dict, SourceKeys(dict.Keys())); err != nil {
			return err
		}
		if isSelection(dict) {
			return d.setSelection(dict)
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

// isSelection reports whether a mapping stands for less than a whole table, or for a query.
func isSelection(source *template.Dict) bool {
	has := func(key string) bool { return entryOf(source, key) != nil }
	return has("where") || has("sql") || has("columns") && has("table")
}

func (d *Dataset) setSelection(written *template.Dict) error {
	var source SyncSource
	if err := assignSection(reflect.ValueOf(&source).Elem(), written); err != nil {
		return err
	}
	d.Table = template.Table{Connection: source.Connection, Name: source.Table}
	d.Selection = source.Selection
	return nil
}

// renderSource leaves the SQL of a selection as the author wrote it. No value can bring any.
func renderSource(value template.Value, c *template.Context) (template.Value, error) {
	if written, ok := value.(*template.Dict); ok && isSelection(written) {
		return renderSection(reflect.TypeFor[SyncSource](), written, c, "")
	}
	rendered, err := template.RenderTree(value, c)
	if err != nil {
		return nil, err
	}
	return rendered, refuseSelection(rendered)
}

// refuseSelection is for a dataset that has been rendered, in which SQL would have values pasted into it.
func refuseSelection(dataset template.Value) error {
	if dict, ok := dataset.(*template.Dict); ok {
		return refuseUnknown(dict, DatasetKeys(dict.Keys()))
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
