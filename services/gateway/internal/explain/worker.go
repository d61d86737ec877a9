package explain

import (
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// running is the sentence about a task that a worker holds.
func (e *question) running(definition *workflow.Task, row *record.Task) string {
	sentence := fmt.Sprintf("is running on %s, in attempt %d, since %s", row.Worker, row.Attempt, e.time(row.StartedAt))
	// A script's log is its own, and that of a sensitive task is not quoted.
	if definition.Kind.Queue == tasks.ScriptQueue || row.Privacy.Sensitive {
		return sentence
	}
	tail, err := e.Logs.Tail(e.ctx, row.AttemptID())
	e.check(err)
	tail = strings.TrimSuffix(tail, "\n")
	lastLine := tail[strings.LastIndexByte(tail, '\n')+1:]
	if awaited, waits := strings.CutPrefix(lastLine, record.WaitingPrefix); waits {
		sentence += ", and waits for " + awaited
	}
	return sentence
}
