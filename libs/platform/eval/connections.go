package eval

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// findConnections renders the id of a task's connection, and those of the other connections that its templates pick.
// A template that fails here fails again in the attempt, which tells of it.
func findConnections(job *engine.Job, c *template.Context) engine.Answer {
	render := func(v template.Value) template.Value {
		rendered, _ := template.RenderTree(v, c)
		return rendered
	}
	own, _ := render(job.Task.Connection).(string)

	var sources []string
	parsed, _ := template.FromJSON(job.Task.Fields)
	if fields, ok := parsed.(*template.Dict); ok {
		for _, key := range fields.Keys() {
			if value, _ := fields.Get(key); mayNameConnections(key) {
				sources = appendConnections(sources, key, render(value))
			}
		}
	}
	// SQL may also name a table by a task's output, or by an item.
	if job.Task.Kind.Database {
		for _, name := range job.Uses.Outputs {
			if kind := tasks.Named(job.Upstream[name].Type); kind != nil && kind.Output == tasks.TableOutput {
				sources = appendConnections(sources, "", render("{{ tasks['"+name+"'].output }}"))
			}
		}
		if job.ItemIsTable {
			sources = appendConnections(sources, "", render("{{ item }}"))
		}
	}
	sources = slices.DeleteFunc(sources, func(id string) bool {
		return id == "" || id == secret.AnyConnection || id == own || slices.Contains(job.Task.Sources, id)
	})
	slices.Sort(sources)
	return engine.Answer{Name: cmp.Or(own, job.Task.Connection), Sources: slices.Compact(sources)}
}

// mayNameConnections reports whether a task's field is a connection's id, or may hold tables or steps that have one.
func mayNameConnections(key string) bool {
	return isConnectionKey(key) || slices.Contains([]string{"source", "inputs", "shared_mapping", "mapping_steps"}, key)
}

func isConnectionKey(key string) bool {
	return key == "connection" || key == "connections" || strings.HasSuffix(key, "_connection")
}

// appendConnections adds the connections that are named in the value under a key.
func appendConnections(ids []string, key string, value template.Value) []string {
	switch value := value.(type) {
	case string:
		if isConnectionKey(key) {
			return append(ids, value)
		}
	case template.Table:
		return append(ids, value.Connection)
	case *template.Dict:
		for _, inner := range value.Keys() {
			entry, _ := value.Get(inner)
			ids = appendConnections(ids, inner, entry)
		}
	case *template.List:
		for _, item := range value.Items() {
			switch {
			case isConnectionKey(key):
				ids = appendConnections(ids, key, item)
			case !isRow(key, item):
				ids = appendConnections(ids, "", item)
			}
		}
	}
	return ids
}

// isRow tells an item of a list of rows, whose columns may have any name, from a table or a step.
func isRow(key string, item template.Value) bool {
	_, isTable := item.(template.Table)
	return !isTable && key != "mapping_steps"
}
