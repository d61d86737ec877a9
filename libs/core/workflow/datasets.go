package workflow

import (
	"regexp"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// datasets lists the tables and rows that a task's `source` and `inputs` give it.
func (d *draft) datasets() (all []*node) {
	if source := d.fields["source"]; source != nil && d.Kind != tasks.Of[tasks.CSVLoad]() {
		all = append(all, source)
	}
	if inputs := d.fields["inputs"]; inputs != nil && inputs.Kind == yamlfile.Mapping {
		return append(all, inputs.Items...)
	} else if inputs != nil {
		return append(all, inputs)
	}
	return all
}

var taskOutput = regexp.MustCompile(`^\{\{\s*tasks\b`)

// reachTables lets a task use the connections of the tables that it reads.
func (l *loader) reachTables(d *draft) {
	before := len(d.Uses.Connections)
	for _, name := range d.Uses.Outputs {
		if upstream := l.drafts[name]; upstream.Kind != nil && upstream.Kind.Output == tasks.TableOutput {
			d.useConnection(upstream.Connection)
		} else if upstream.Kind != nil && upstream.Kind.RunsPython && !d.Kind.RunsPython {
			d.useListedConnections(upstream) // it may return a table on one
		}
	}
	for _, dataset := range d.datasets() {
		switch {
		case dataset.Kind == yamlfile.Mapping && dataset.Get("connection") != nil:
			d.useConnection(dataset.Get("connection").Text)
		case dataset.Text != "" && !taskOutput.MatchString(dataset.Text):
			d.useConnection(secret.AnyConnection) // such as a parameter, or an item
		}
	}
	d.noteSources(d.Uses.Connections[before:])
}

// noteSources has the task count against the max_connections of those that are known, besides its own.
func (d *draft) noteSources(ids []string) {
	d.Sources = slices.DeleteFunc(distinct(slices.Clone(ids)), func(id string) bool {
		return id == d.Connection || id == secret.AnyConnection
	})
}

// AnyConnection reports whether a template chooses one of the connections.
func (u *Uses) AnyConnection() bool { return slices.Contains(u.Connections, secret.AnyConnection) }
