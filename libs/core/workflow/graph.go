package workflow

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// inOrder lists each task after those that it needs, and refuses cycles.
func (l *loader) inOrder() []*draft {
	var order []*draft
	var path []string
	const onPath, listed = 1, 2
	seen := make(map[string]int, len(l.drafts))
	var visit func(d *draft)
	visit = func(d *draft) {
		seen[d.Name] = onPath
		path = append(path, d.Name)
		for _, name := range d.Needs {
			switch {
			case seen[name] == 0:
				visit(l.drafts[name])
			case seen[name] == onPath && !l.problems.Full():
				cycle := slices.Concat([]string{d.Name}, path[slices.Index(path, name):])
				l.problems.Add(d.edges[name](), "tasks wait for each other in a cycle: %s", strings.Join(cycle, " → "))
			}
		}
		seen[d.Name] = listed
		path = path[:len(path)-1]
		order = append(order, d)
	}
	for _, name := range l.taskNames {
		if seen[name] == 0 {
			visit(l.drafts[name])
		}
	}
	return order
}

// A pull is an xcom_pull of a task, and where that is written.
type pull struct {
	from *draft
	at   func() Place
}

// ancestry works out d.ancestors once, when all templates have been read. It also makes d need each task that it
// reads with xcom_pull, unless that is an ancestor already: as in Airflow, the trigger rule counts only direct needs.
func (l *loader) ancestry(d *draft) *big.Int {
	if d.ancestors != nil {
		return d.ancestors // in a cycle it is not complete, but inOrder refuses that
	}
	d.ancestors = new(big.Int)
	include := func(other *draft) { d.ancestors.Or(d.ancestors, l.ancestry(other)).SetBit(d.ancestors, other.Index, 1) }
	for _, name := range d.Needs {
		include(l.drafts[name])
	}
	for _, p := range d.pulls {
		if d.ancestors.Bit(p.from.Index) == 0 {
			l.need(d, p.from.Name, p.at)
			include(p.from)
		}
	}
	return d.ancestors
}

// ancestorsAmong returns those of the tasks that d waits for, however far back.
func (l *loader) ancestorsAmong(d *draft, names []string) (found []string) {
	for _, name := range names {
		if l.ancestry(d).Bit(l.drafts[name].Index) == 1 {
			found = append(found, name)
		}
	}
	return found
}

// CleanupName is the task that drops a run's temporary tables. No author can use the name.
const CleanupName = "(cleanup)"

// addCleanup ends a workflow that makes temporary tables with a task that drops them.
// Being a task, it survives a crash and is retried like any other.
func (l *loader) addCleanup() {
	cleanup := &Task{
		Name: CleanupName, Type: tasks.Of[tasks.Cleanup]().Name, Needs: l.taskNames,
		Options: Options{Timeout: tasks.Duration(time.Minute)},
	}
	var named, lists []string
	for _, name := range l.taskNames {
		d := l.drafts[name]
		connection := d.fields["connection"]
		if connection == nil || !d.mayMakeTemporaryTable() {
			continue
		}
		cleanup.Uses.Connections = append(cleanup.Uses.Connections, d.Uses.Connections...)
		if !connection.HasTemplates() {
			named = append(named, strconv.Quote(connection.Text))
			continue
		}
		tables := fmt.Sprintf("[tasks[%q].output]", name)
		if d.ForEach != nil {
			tables = fmt.Sprintf("(tasks[%q].output or [])", name)
		}
		lists = append(lists, "("+tables+" | select | map(attribute='connection') | unique | list)")
		cleanup.Uses.Tasks = append(cleanup.Uses.Tasks, name)
		cleanup.Uses.Outputs = cleanup.Uses.Tasks
	}
	if len(named) > 0 {
		lists = append(lists, "["+strings.Join(distinct(named), ", ")+"]")
	}
	if len(lists) == 0 {
		return
	}
	cleanup.Uses.Connections = distinct(cleanup.Uses.Connections)
	if ids := cleanup.Uses.Connections; len(ids) == 1 && ids[0] != secret.AnyConnection {
		cleanup.Connection = ids[0]
	}
	fields := template.NewDict()
	fields.Set("connections", "{{ "+strings.Join(lists, " + ")+" }}")
	cleanup.Fields, _ = template.ToJSON(fields) // it is only text
	l.workflow.Tasks = append(l.workflow.Tasks, cleanup)
}

// mayMakeTemporaryTable allows for a `table` whose template gives none.
func (d *draft) mayMakeTemporaryTable() bool {
	if d.Kind == nil || d.Kind.Output != tasks.TableOutput {
		return false
	}
	table := d.fields["table"]
	return table == nil || table.HasTemplates()
}
