package workflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// assumeIRIS gives iris_default to a task that needs a database and has no other way to one.
// Whether that exists is for CheckDefaultConnection to say.
func (l *loader) assumeIRIS(d *draft, field tasks.Field) {
	if !field.Required && d.fields["sql"] == nil || l.forHooks(d).IsMisspelt(field.Name) {
		return
	}
	d.fields["connection"] = &node{Place: d.key.Place, Scalar: tasks.IRISDefault, Text: tasks.IRISDefault}
	l.workflow.unconnected.Add(d.key.Place, "task %s needs connection%s; without one it takes %s, which does not exist",
		d.Name, exampleOf["connection"], tasks.IRISDefault)
}

// CheckDefaultConnection refuses a workflow that has just been loaded if it relies on iris_default,
// and that is neither stored nor defined by this process's environment.
func (w *Workflow) CheckDefaultConnection(stored bool) Problems {
	if stored || len(w.unconnected) == 0 || connection.InEnvironment(tasks.IRISDefault) {
		return nil
	}
	return w.unconnected.Sorted()
}

var asInEnvironment = strings.NewReplacer("-", "_", ".", "_")

// AsInEnvironment gives the id under which a connection is listed when a variable defines it.
func AsInEnvironment(id string) string { return asInEnvironment.Replace(strings.ToLower(id)) }

// Executor names the executor that is to run a task. connection is what its template gave, if it has
// one, and iris has the ids of the IRIS connections.
func (t *Task) Executor(connection string, iris map[string]bool) string {
	isIRIS := func(id string) bool { return iris[id] || iris[AsInEnvironment(id)] }
	if t.Kind.Queue == tasks.SQLQueue && len(iris) > 0 &&
		(isIRIS(cmp.Or(connection, t.Connection)) || t.Hidden() && slices.ContainsFunc(t.Uses.Connections, isIRIS)) {
		return tasks.IRISQueue
	}
	return t.Kind.Queue
}
