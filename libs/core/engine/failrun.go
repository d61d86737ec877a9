package engine

import (
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// FailRun fails a run that cannot be started or restored, for that cause, and cancels its
// unfinished tasks. It builds no graph, so it is safe on any rows. The workflow may be nil.
func (e *Engine) FailRun(now time.Time, stored Stored, cause error) {
	e.apply(now, func() {
		r := &run{Run: stored.Run, workflow: &workflow.Workflow{}}
		if stored.Workflow != nil {
			r.workflow = stored.Workflow.Of(&stored.Run)
		}
		for _, row := range stored.Tasks {
			if !row.State.Ended() {
				e.cancelRow(row)
			}
		}
		r.Error = cause.Error()
		r.Stopping = nil
		e.clearSpilled(r)
		e.recordEnd(r, record.Failed)
	})
}

// cancelRow cancels a task without waiting for its worker.
func (e *Engine) cancelRow(row record.Task) {
	if row.IsOnWorker() {
		e.requestStop(&row)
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
	row.TaskDetails = row.Persistent()
	e.pending.Tasks = append(e.pending.Tasks, row)
}

// SkipTooNew marks a run that only a newer engine can take as no longer spilled, so that it holds up none behind it.
func (e *Engine) SkipTooNew(row record.Run) { e.clearSpilled(&run{Run: row}) }

// Interrupted returns the run that the engine was working on when a panic cut its last input short, or nil.
func (e *Engine) Interrupted() *record.Run {
	if e.currentRun == nil {
		return nil
	}
	return &e.currentRun.Run
}
