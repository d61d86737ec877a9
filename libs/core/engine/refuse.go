package engine

import (
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// Refuse fails a run that cannot be started or restored, for that cause, and cancels its
// unfinished tasks. It builds no graph, so it is safe on any rows. The workflow may be nil.
func (e *Engine) Refuse(now time.Time, stored Stored, cause error) {
	e.apply(now, func() {
		r := &run{Run: stored.Run, workflow: &workflow.Workflow{}}
		if stored.Workflow != nil {
			r.workflow = stored.Workflow.Of(&stored.Run)
		}
		for _, row := range stored.Tasks {
			if !row.State.Ended() {
				e.abandon(row)
			}
		}
		r.Error = cause.Error()
		r.Stopping = nil
		e.takeOffShelf(r)
		e.close(r, record.Failed)
	})
}

// abandon cancels a task without waiting for its worker.
func (e *Engine) abandon(row record.Task) {
	if row.State == record.Running && row.Worker != "" {
		e.stop(&row)
		row.Error = fault.OutcomeUnknownPrefix + "its run failed while it ran"
	}
	if row.Child != nil {
		e.cancelChild(&row)
	}
	if row.Wait.For == record.ForPool {
		e.freeSlot(row.TaskID, row.Wait.Name)
	}
	for _, pool := range row.Pools {
		e.freeSlot(row.TaskID, pool)
	}
	row.State = record.Cancelled
	row.EndedAt = e.now
	row.Standing = row.Lasting()
	e.pending.Tasks = append(e.pending.Tasks, row)
}

// Leave takes a run that is for another engine off its shelf, so that it holds up none behind it.
func (e *Engine) Leave(row record.Run) { e.takeOffShelf(&run{Run: row}) }

// Interrupted returns the run that the engine was working on when a panic cut its last input short, or nil.
func (e *Engine) Interrupted() *record.Run {
	if e.workingOn == nil {
		return nil
	}
	return &e.workingOn.Run
}
