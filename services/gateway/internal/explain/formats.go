package explain

import (
	"fmt"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// needsNewerScheduler reports whether the run has been left by all the schedulers that there are.
func (e *question) needsNewerScheduler() bool {
	newest, err := e.Routing.NewestScheduler(e.ctx)
	e.check(err)
	return newest > 0 && newest < e.workflow.Format
}

// outdatedExecutors says that all of a task's executors are too old for it, or returns "".
// Call executors first, which finds out who is connected.
func (e *question) outdatedExecutors(executor string, definition *workflow.Task, row *record.Task) string {
	needed := definition.FormatOfAttempt(row.Rerun.Within(e.row(row.Task, record.Whole).Rerun))
	present := e.present[tasks.NamedQueue(executor, definition.Queue)]
	knowsIt := func(one events.Presence) bool { return max(one.Format, 1) >= needed }
	if len(present) == 0 || slices.ContainsFunc(present, knowsIt) {
		return ""
	}
	return fmt.Sprintf("it needs format %d, which no %s knows; upgrade one", needed, executor)
}
