package tasks

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// Parts are the tables of a file that holds several, as a workbook has sheets.
// They are written as a mapping of names to tables, frames or queries.
type Parts []Part

// A Part has either a Source or SQL. A table with no connection is on the task's own.
type Part struct {
	Name   string
	Source Dataset
	SQL    Code
}

// A PartsSpec is an [ExportSpec] that may give several tables, in place of `source` or `sql`.
type PartsSpec interface {
	// Parts returns the field's name, and what it lists.
	Parts() (field string, parts Parts)
}

// queryStart tells a query from a table's name.
var queryStart = regexp.MustCompile(`^\s*(\(|--|/\*|\{[%#]|(?i:select|with|values|table|from|show)[\s(*])`)

// queryOf returns the SQL of a part that is a query, written alone or as {sql: …}.
func queryOf(part template.Value) (sql string, isQuery bool) {
	if dict, isMapping := part.(*template.Dict); isMapping && dict.Len() == 1 {
		sql, isQuery = entryOf(dict, "sql").(string)
		return sql, isQuery
	}
	sql, _ = part.(string)
	return sql, queryStart.MatchString(sql)
}

// Set implements [Setter].
func (p *Parts) Set(v template.Value) error {
	dict, isMapping := v.(*template.Dict)
	if !isMapping || dict.Len() == 0 {
		return mismatch("a mapping of one or more names to tables or queries", v)
	}
	*p = make(Parts, dict.Len())
	for i, name := range dict.Keys() {
		(*p)[i].Name = name
		if err := (*p)[i].set(entryOf(dict, name)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (p *Part) set(v template.Value) error {
	if sql, isQuery := queryOf(v); isQuery {
		p.SQL = Code(sql)
		return nil
	}
	if dict, isMapping := v.(*template.Dict); isMapping && dict.Len() == 1 && entryOf(dict, "table") != nil {
		v = entryOf(dict, "table")
	}
	if name, isName := v.(string); isName {
		p.Source.Table.Name = name
		return nil
	}
	return p.Source.Set(v)
}

// renderParts renders all but the queries, which stay the author's as [Code] does. So no value can become one.
func renderParts(written template.Value, c *template.Context) (template.Value, error) {
	dict, isMapping := written.(*template.Dict)
	if !isMapping {
		return nil, errors.New("write the mapping out, since its queries cannot come from a template")
	}
	rendered := template.NewDict()
	for _, name := range dict.Keys() {
		part, err := renderPart(entryOf(dict, name), c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		rendered.Set(name, part)
	}
	return rendered, nil
}

func renderPart(written template.Value, c *template.Context) (template.Value, error) {
	if _, isQuery := queryOf(written); isQuery {
		return written, nil
	}
	part, err := renderSource(written, c)
	if _, isQuery := queryOf(part); isQuery {
		return nil, errors.New("a query cannot come from a value; write it out")
	}
	return part, err
}
