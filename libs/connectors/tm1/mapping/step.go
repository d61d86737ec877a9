package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A Step is an entry of `mapping_steps`, but for where its table comes from.
type Step struct {
	Method string `json:"method" enum:"replace,map_and_replace,map_and_join,cartesian,unpivot,pivot,basic_reshaping"`

	Mapping map[string]*template.Dict `json:"mapping"`

	Filter        *template.Dict `json:"mapping_filter"`
	Dimensions    *template.Dict `json:"mapping_dimensions"`
	IncludeMapped bool           `json:"include_mapped_in_join"`
	Relabel       bool           `json:"relabel_dimensions"`
	Joined        Names          `json:"joined_columns"`
	Dropped       Names          `json:"dropped_columns"`
	OnUnmapped    string         `json:"on_unmapped" enum:"fail,drop,keep,default"`
	Default       template.Value `json:"default"`

	IDs       Names  `json:"id_vars"`
	VarName   string `json:"var_name"`
	ValueName string `json:"value_name"`

	Index   Names `json:"index"`
	Columns Names `json:"columns"`
	Values  Names `json:"values"`

	Condition  *template.Dict    `json:"filter_condition"`
	ToDrop     Names             `json:"columns_to_drop"`
	NewColumns *template.Dict    `json:"new_columns_with_values"`
	NewNames   map[string]string `json:"column_relabel_map"`
}

// Names are written as a list, as one name, or as the keys of a mapping.
type Names []string

// Set implements tasks.Setter.
func (n *Names) Set(v template.Value) (err error) {
	*n, err = textsOf(v)
	return err
}

// A Source says where a step's table, or the shared one, comes from: the first of these that it has.
type Source struct {
	Inline template.Value `json:"mapping_df"`

	MDXTemplate   tasks.Code `json:"mapping_mdx_template"`
	MDX           tasks.Code `json:"mapping_mdx"`
	TM1Connection string     `json:"tm1_service"`

	SQLTemplate   tasks.Code `json:"mapping_sql_template"`
	SQL           tasks.Code `json:"mapping_sql_query"`
	SQLTable      string     `json:"mapping_sql_table_name"`
	SQLSchema     string     `json:"sql_schema"`
	SQLConnection string     `json:"sql_engine"`

	File      tasks.Path `json:"mapping_csv_file_path"`
	Separator string     `json:"csv_separator"`
	Decimal   string     `json:"csv_decimal"`

	NewNames map[string]string `json:"column_mapping"`
	ToDrop   Names             `json:"columns_to_drop"`

	// These have no effect.
	Types     template.Value `json:"csv_dtype"`
	ChunkSize template.Value `json:"csv_chunksize"`
}

// IsZero reports whether it names no table.
func (s *Source) IsZero() bool { return s.Inline == nil && !s.IsOutside() }

// IsOutside reports whether it has a query, a table's name or a path.
func (s *Source) IsOutside() bool {
	return s.MDXTemplate+s.MDX+s.SQLTemplate+s.SQL != "" || s.SQLTable != "" || s.File != ""
}

// Prepare takes the source's table as it was read, and renames and drops its columns.
func (s *Source) Prepare(table *Table) (*Table, error) {
	table, err := table.Rename(s.NewNames)
	if err != nil {
		return nil, err
	}
	return table.Drop(s.ToDrop...), nil
}

// The types as which the keys of a step are rendered.
var (
	StepKind   = &tasks.Type{Spec: reflect.TypeFor[Step]()}
	SourceKind = &tasks.Type{Spec: reflect.TypeFor[Source]()}
)

// Keys lists those that such types have between them.
func Keys(kinds ...*tasks.Type) (keys []string) {
	for _, kind := range kinds {
		for _, field := range kind.Fields() {
			if !slices.Contains(keys, field.Name) {
				keys = append(keys, field.Name)
			}
		}
	}
	return keys
}

// Required lists, by method, the keys that a step must have.
var Required = map[string][]string{
	"replace": {"mapping"}, "map_and_replace": {"mapping_dimensions"}, "map_and_join": {"joined_columns"}, "cartesian": {"joined_columns"},
	"unpivot": {"id_vars", "var_name", "value_name"}, "pivot": {"index", "columns", "values"},
}

// Parse renders an entry of `mapping_steps` or, with no step, `shared_mapping`. Relative paths start at dir.
// Without a context it takes the entry as data, which can name no query and no file.
func Parse(entry template.Value, step *Step, c *template.Context, dir string) (source Source, _ error) {
	written, ok := entry.(*template.Dict)
	if !ok {
		return source, fmt.Errorf("expected a mapping, not %s", template.TypeName(entry))
	}
	known := Keys(SourceKind)
	if step != nil {
		known = Keys(StepKind, SourceKind)
	}
	for _, key := range written.Keys() {
		if value, _ := written.Get(key); value != nil && !slices.Contains(known, key) {
			return source, fmt.Errorf("unknown key %q%s", key, tasks.Suggest(key, known))
		}
	}
	if err := fill(SourceKind, &source, written, c, dir); err != nil {
		return source, err
	} else if c == nil && source.IsOutside() {
		return source, errors.New("a query or a path must be written in the workflow, and cannot come from a value")
	} else if step == nil {
		return source, nil
	}
	if err := fill(StepKind, step, written, c, dir); err != nil {
		return source, err
	}
	for _, key := range append([]string{"method"}, Required[step.Method]...) {
		if value, _ := written.Get(key); value == nil {
			return source, fmt.Errorf("the step needs %s", key)
		}
	}
	if (step.OnUnmapped == "default") != (step.Default != nil) {
		return source, errors.New("`on_unmapped: default` and `default` go together")
	}
	return source, nil
}

func fill(kind *tasks.Type, spec any, written *template.Dict, c *template.Context, dir string) error {
	if c != nil {
		return kind.Render(spec, written, c, dir)
	}
	for _, field := range kind.Fields() {
		if value, _ := written.Get(field.Name); value != nil {
			if err := field.Assign(spec, value); err != nil {
				return fmt.Errorf("%s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// Redimension returns the step that stands for Bedrock's older options. Any of them may be nil.
func Redimension(source *template.Dict, related map[string]string, target *template.Dict) []Step {
	var steps []Step
	if source != nil || related != nil {
		steps = append(steps, Step{Method: "basic_reshaping", Condition: source, ToDrop: keysOf(source), NewNames: related})
	}
	if target != nil {
		steps = append(steps, Step{Method: "basic_reshaping", NewColumns: target})
	}
	return steps
}

func keysOf(dict *template.Dict) []string {
	if dict == nil {
		return nil
	}
	return dict.Keys()
}

// NeedsTable reports whether the step looks values up.
func (s *Step) NeedsTable() bool {
	return s.Method == "map_and_replace" || s.Method == "map_and_join" || s.Method == "cartesian"
}

// Apply returns the data after the step. lookup is the step's own, if it NeedsTable.
func (s *Step) Apply(data *Table, lookup *Lookup, counts *Counts) (result *Table, err error) {
	switch s.Method {
	case "replace":
		return s.replace(data)
	case "map_and_replace":
		return s.mapAndReplace(data, lookup, counts)
	case "map_and_join":
		return s.mapAndJoin(data, lookup, counts)
	case "cartesian":
		result, err = s.cartesian(data, lookup)
	case "unpivot":
		result, err = s.unpivot(data)
	case "pivot":
		result, err = s.pivot(data)
	default:
		return s.reshape(data, counts)
	}
	if err != nil {
		return nil, err
	}
	counts.Added = counts.Added + max(result.Rows-data.Rows, 0)
	counts.Merged = counts.Merged + max(data.Rows-result.Rows, 0)
	return result, result.CheckNames()
}

// filter keeps the rows that have, in every column of the condition, its value or one of its list.
func filter(t *Table, whose string, condition *template.Dict) (*Table, error) {
	for _, name := range keysOf(condition) {
		column, err := t.need(whose, name)
		if err != nil {
			return nil, err
		}
		written, _ := condition.Get(name)
		wanted := map[string]bool{"": written == nil}
		for _, item := range items(written) {
			value, err := ValueOf(item)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			wanted[column.key(value)] = true
		}
		matches := make([]bool, len(column.Values))
		for code, value := range column.Values {
			matches[code] = wanted[column.key(value)]
		}
		t = t.Where(func(row int) bool { return matches[column.Codes[row]] })
	}
	return t, nil
}

func (s *Step) reshape(data *Table, counts *Counts) (*Table, error) {
	t, err := filter(data, "the data", s.Condition)
	if err != nil {
		return nil, err
	}
	counts.Drop(Filtered, data.Rows-t.Rows)
	t = t.Drop(s.ToDrop...)
	for _, name := range keysOf(s.NewColumns) {
		written, _ := s.NewColumns.Get(name)
		value, err := ValueOf(written)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		t = t.WithConstant(name, value)
	}
	return t.Rename(s.NewNames)
}

// replace passes over a column that the data lacks, since one step may serve several cubes.
func (s *Step) replace(data *Table) (*Table, error) {
	result := data.with(slices.Clone(data.Columns))
	for _, name := range slices.Sorted(maps.Keys(s.Mapping)) {
		i := data.Find(name)
		if i < 0 {
			continue
		}
		column, replacements := &result.Columns[i], map[string]tm1.Value{}
		for _, old := range s.Mapping[name].Keys() {
			written, _ := s.Mapping[name].Get(old)
			value, err := ValueOf(written)
			key := column.key(Text(old))
			if other, repeated := replacements[key]; err != nil || repeated && column.key(other) != column.key(value) {
				return nil, cmp.Or(err, fmt.Errorf("%s %q is replaced in two ways, since letter case and spaces do not count", name, old))
			}
			replacements[key] = value
		}
		column.Values = slices.Clone(column.Values)
		for code, value := range column.Values {
			if replacement, found := replacements[column.key(value)]; found && value.Kind != tm1.Null {
				column.Values[code] = replacement
			}
		}
	}
	return result, nil
}
