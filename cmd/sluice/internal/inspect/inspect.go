// Package inspect finds out how a load would read a file, and which settings it needs for that.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
)

// maxAttempts is how often a file is read, each time with the settings that the last refusal suggested.
const maxAttempts = 20

// A Report is what a load would do.
type Report struct {
	Type     string    `json:"type"`
	Origin   string    `json:"origin"`
	Settings []Setting `json:"settings"`
	Columns  []Column  `json:"columns"`
	RowCount int64     `json:"row_count"`
	// First and Last have some rows from each end, in which nil is NULL.
	First [][]*string `json:"first_rows"`
	Last  [][]*string `json:"last_rows"`
	Notes []string    `json:"notes"`
}

// A Column is one of the table's.
type Column struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Nulls int64  `json:"nulls"`
}

// A Setting is a key of the task. Its values are as YAML and JSON both have them.
type Setting struct {
	Name  string `json:"name"`
	Value Value  `json:"value"`
	// Alternative is set if the file can as well be read in that other way.
	Alternative *Value `json:"alternative,omitempty"`
	// Reason is the refusal that asked for it. It is empty for one that the user gave.
	Reason string `json:"reason,omitempty"`
}

// A Value is a setting's.
type Value struct{ template.Value }

// MarshalJSON keeps the order of a mapping.
func (v Value) MarshalJSON() ([]byte, error) { return template.ToJSON(v.Value) }

// Files reads all the rows of some files, as one table. given has the settings that are not to be changed.
// With an error, the report still has the settings that were tried.
func Files(ctx context.Context, f *format.Format, found []location.File, given []Setting, shown int) (*Report, error) {
	settings := slices.Clone(given)
	for attempt := 1; ; attempt++ {
		report := &Report{Type: f.Name + ".load", Settings: append([]Setting{}, settings...)}
		err := report.read(ctx, f, found, shown)
		refusal, isRefusal := errors.AsType[*rows.Error](err)
		if !isRefusal || attempt == maxAttempts {
			return report, err
		}
		settings = withFix(settings, refusal)
		if reflect.DeepEqual(append([]Setting{}, settings...), report.Settings) {
			return report, err
		}
	}
}

// withFix returns the settings with those that a refusal suggests, unless the user has given one of them.
func withFix(settings []Setting, refusal *rows.Error) []Setting {
	fixed := slices.Clone(settings)
	for _, suggested := range refusal.Fix {
		setting := Setting{Name: suggested.Name, Value: Value{valueOf(suggested.Value)}, Reason: refusal.Error()}
		if suggested.Alternative != nil {
			setting.Alternative = &Value{valueOf(suggested.Alternative)}
		}
		i := slices.IndexFunc(fixed, func(s Setting) bool { return s.Name == setting.Name })
		switch {
		case i < 0:
			fixed = append(fixed, setting)
		case fixed[i].Reason == "":
			return settings
		default:
			fixed[i] = setting
		}
	}
	return fixed
}

// valueOf takes what a [rows.Setting] may hold.
func valueOf(suggested any) template.Value {
	switch suggested := suggested.(type) {
	case int:
		return int64(suggested)
	case []string:
		items := make([]template.Value, len(suggested))
		for i, item := range suggested {
			items[i] = item
		}
		return template.NewList(items...)
	case []rows.Setting:
		mapping := template.NewDict()
		for _, entry := range suggested {
			mapping.Set(entry.Name, valueOf(entry.Value))
		}
		return mapping
	default:
		return suggested
	}
}

// specOf returns a load's spec with some settings.
func specOf(f *format.Format, settings []Setting) (tasks.LoadSpec, error) {
	spec := reflect.New(f.Load).Interface()
	fields := tasks.FieldsOf(f.Load)
	for _, setting := range settings {
		i := slices.IndexFunc(fields, func(field tasks.Field) bool { return field.Name == setting.Name })
		if i < 0 {
			return nil, fmt.Errorf("%s.load has no key %q%s", f.Name, setting.Name, tasks.Suggest(setting.Name, tasks.KeysOf(fields...)))
		}
		if err := fields[i].Assign(spec, setting.Value.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", setting.Name, err)
		}
	}
	return spec.(tasks.LoadSpec), nil
}

func (r *Report) read(ctx context.Context, f *format.Format, found []location.File, shown int) error {
	spec, err := specOf(f, r.Settings)
	if err != nil {
		return err
	}
	reader, err := f.NewReader(spec)
	if err != nil {
		return err
	}
	common := spec.Common()
	source, err := files.Open(ctx, f, found, files.OpenOptions{Member: common.Member})
	if err != nil {
		return err
	}
	defer source.Close()
	options := format.Options{Nulls: common.Nulls, Rename: common.Rename, FileColumn: common.FileColumn}
	options.Declared = map[string]rows.Type{}
	for name, declaration := range common.Columns {
		declared, isKnown := rows.ParseType(declaration)
		if !isKnown {
			return fmt.Errorf("columns: only a database knows the type %q; here, use text, integer, decimal, boolean, date, timestamp or timestamptz", declaration)
		}
		options.Declared[name] = declared
	}
	return source.Read(reader, options, func(table *format.Union) error { return r.describe(table, shown) })
}

// lastRows is how many are shown from the end, where a total or a note would be.
const lastRows = 2

func (r *Report) describe(table *format.Union, shown int) error {
	*r = Report{Type: r.Type, Settings: r.Settings, Origin: table.Origin(), First: [][]*string{}, Last: [][]*string{}, Notes: append([]string{}, table.Notes()...)}
	for _, c := range table.Columns() {
		r.Columns = append(r.Columns, Column{Name: c.Name, Type: c.Type.String()})
	}
	source := rows.Verify(table, false)
	for source.Next() {
		r.RowCount++
		row := make([]*string, len(r.Columns))
		for i, value := range source.Values() {
			if value == nil {
				r.Columns[i].Nulls++
			} else {
				row[i] = new(string(value))
			}
		}
		if len(r.First) < shown {
			r.First = append(r.First, row)
		} else if shown > 0 {
			r.Last = append(r.Last[max(0, len(r.Last)-lastRows+1):], row)
		}
	}
	return source.Err()
}
