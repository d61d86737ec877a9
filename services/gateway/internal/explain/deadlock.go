package explain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// maxSearched bounds the runs that one question reads in search of a deadlock.
const maxSearched = 500

// deadlock ends a sentence about a run if that cannot end by itself, because of
// workflows whose places are all held by runs that wait for each other's queued children.
func (e *question) deadlock(id uuid.UUID) string {
	cycle := e.cycleBehind(id, nil)
	if cycle == nil {
		return ""
	}
	return fmt.Sprintf("; this is a deadlock: every place in max_active_runs of %s is held by a run that waits for a child which has none, "+
		"so cancel one of those runs", list(cycle))
}

// cycleBehind returns the workflows of such a cycle, or nil. full has those that the search has come through.
func (e *question) cycleBehind(id uuid.UUID, full []string) []string {
	e.searched++
	if e.searched > maxSearched {
		return nil
	}
	run, err := e.Runs.Run(e.ctx, id, store.Rows)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	e.check(err)
	if err != nil || run.Cancelling {
		return nil
	}
	if run.State == record.Queued {
		return e.cycleAhead(&run.Run, full)
	}
	for _, task := range run.Tasks {
		if task.Wait.For == record.ForChild {
			if cycle := e.cycleBehind(task.Child.ID, full); cycle != nil {
				return cycle
			}
		}
	}
	return nil
}

// cycleAhead is cycleBehind for a queued run, which is stuck only if all of its workflow's running runs are.
func (e *question) cycleAhead(queued *record.Run, full []string) (cycle []string) {
	if queued.WaitingAncestor() != uuid.Nil || queued.Kind == record.Alerting {
		return nil
	}
	if i := slices.Index(full, queued.Workflow); i >= 0 {
		return slices.Sorted(slices.Values(full[i:]))
	}
	w, err := e.Workflows.DefinitionIfReadable(e.ctx, queued.Version)
	e.check(err)
	if w == nil {
		return nil
	}
	holders, err := e.Runs.List(e.ctx, store.RunFilter{Workflow: queued.Workflow, State: record.Running, Limit: maxSearched}, store.NoTasks)
	e.check(err)
	if len(holders) < int(w.MaxActiveRuns) {
		return nil
	}
	for _, holder := range holders {
		cycle = e.cycleBehind(holder.ID, append(full, queued.Workflow))
		if cycle == nil {
			break
		}
	}
	return cycle
}
