package inspect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const (
	cellWidth    = 28
	shownColumns = 12
	reasonWidth  = 160
)

// String describes the table: its size, its columns, and rows from both its ends.
func (r *Report) String() string {
	described := [][]string{{"column", "type", "empty"}}
	for _, c := range r.Columns {
		described = append(described, []string{texttable.Cell(c.Name, 2*cellWidth), c.Type, strconv.FormatInt(c.Nulls, 10)})
	}
	parts := []string{
		fmt.Sprintf("%s: %s, %s.", texttable.Cell(r.Origin, 1000), texttable.Count(r.RowCount, "row"), texttable.Count(len(r.Columns), "column")),
		strings.Join(texttable.Lines(described, []bool{false, false, true}), "\n"),
	}
	if len(r.First) > 0 {
		parts = append(parts, r.sample())
	}
	return strings.Join(append(parts, r.Notes...), "\n\n")
}

func (r *Report) sample() string {
	columns := r.Columns[:min(len(r.Columns), shownColumns)]
	line := func(cell func(i int) string) []string {
		cells := make([]string, len(columns))
		for i := range cells {
			cells[i] = texttable.Cell(cell(i), cellWidth)
		}
		return cells
	}
	lines := [][]string{line(func(i int) string { return columns[i].Name })}
	add := func(rows [][]*string) {
		for _, row := range rows {
			lines = append(lines, line(func(i int) string {
				if row[i] == nil {
					return "NULL"
				}
				return *row[i]
			}))
		}
	}
	add(r.First)
	if r.RowCount > int64(len(r.First)+len(r.Last)) {
		lines = append(lines, line(func(int) string { return "…" }))
	}
	add(r.Last)
	numeric := make([]bool, len(columns))
	for i, c := range columns {
		numeric[i] = c.Type == "integer" || c.Type == "decimal" || c.Type == "float"
	}
	return strings.Join(texttable.Lines(lines, numeric), "\n")
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Task returns a workflow that loads the source with the report's settings. fileName suggests the table's name.
func (r *Report) Task(source tasks.Path, fileName string) string {
	stem, _, _ := strings.Cut(strings.ToLower(fileName), ".")
	table := strings.Trim(notInName.ReplaceAllString(stem, "_"), "_0123456789")
	if table == "" {
		table = "loaded"
	}
	var written template.Value = source.Path
	if source.Connection != "" {
		written = template.DictOf("connection", source.Connection, "path", source.Path)
	}
	lines := []string{"tasks:", "  load:", "    type: " + r.Type, "    source: " + asYAML(written), "    connection: local", "    table: " + table[:min(len(table), 60)]}
	for _, setting := range r.Settings {
		line := fmt.Sprintf("    %s: %s", setting.Name, asYAML(setting.Value.Value))
		if setting.Alternative != nil {
			line += "  # CHECK: the file could as well mean " + asYAML(setting.Alternative.Value)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// Reasons says why each setting is needed. It is empty if none is.
func (r *Report) Reasons() string {
	var lines []string
	for _, setting := range r.Settings {
		if setting.Reason != "" {
			lines = append(lines, fmt.Sprintf("  %s: %s", setting.Name, texttable.Cell(setting.Reason, reasonWidth)))
		}
	}
	if lines == nil {
		return ""
	}
	return "It needs these settings. Check that each is what the file means:\n" + strings.Join(lines, "\n")
}

// asYAML writes a value as JSON, in which no text starts a template.
func asYAML(value template.Value) string {
	text, _ := template.ToJSON(withoutTags(value)) // settings are plain values
	return string(text)
}

func withoutTags(value template.Value) template.Value {
	switch value := value.(type) {
	case string:
		if template.HasTags(value) {
			return strings.ReplaceAll(value, "{", "{{ '{' }}")
		}
	case *template.Dict:
		escaped := template.NewDict()
		for _, key := range value.Keys() {
			entry, _ := value.Get(key)
			escaped.Set(key, withoutTags(entry))
		}
		return escaped
	}
	return value
}
