package workflow

import (
	"cmp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

var asInEnvironment = strings.NewReplacer("-", "_", ".", "_")

// AsInEnvironment gives the id under which a connection is listed when a variable defines it.
func AsInEnvironment(id string) string { return asInEnvironment.Replace(strings.ToLower(id)) }

// Executor names the executor that is to run a task. A SQL task follows its connection, if queues has
// one for that. connection is what the task's template gave, if it has one.
func (t *Task) Executor(connection string, queues map[string]string) string {
	if t.Kind.Queue != tasks.SQLQueue || len(queues) == 0 {
		return t.Kind.Queue
	}
	ids := []string{cmp.Or(connection, t.Connection)}
	if t.Hidden() { // the clean-up visits all of them
		ids = append(ids, t.Uses.Connections...)
	}
	for _, id := range ids {
		if queue := cmp.Or(queues[id], queues[AsInEnvironment(id)]); queue != "" {
			return queue
		}
	}
	return t.Kind.Queue
}
