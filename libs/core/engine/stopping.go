package engine

import (
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// When a running attempt is cleared or marked, its row is reset, and the run lists the attempt
// as Stopping until its worker has answered or is lost. Meanwhile the attempt keeps its slots,
// the task begins no other, and the run does not end.

func (r *run) isStopping(task string) bool {
	return slices.ContainsFunc(r.Stopping, func(s record.Stopping) bool { return s.Task == task })
}

// runAwaitingStop returns the run that waits for that worker to stop that attempt, or nil.
func (e *Engine) runAwaitingStop(worker string, id record.AttemptID) *run {
	r := e.runs[id.Run]
	if r == nil || !slices.ContainsFunc(r.Stopping, func(s record.Stopping) bool { return s.AttemptID == id && s.Worker == worker }) {
		return nil
	}
	return r
}

func (e *Engine) awaitStops(r *run) {
	if len(r.Stopping) == 0 {
		return
	}
	r.unfinished += len(r.Stopping)
	r.stopHeartbeats = map[record.AttemptID]time.Time{}
	for _, s := range r.Stopping {
		r.stopHeartbeats[s.AttemptID] = e.now
	}
	e.armRunTimer(r)
}

// givesUpAt is when a worker that is to stop an attempt counts as lost.
func (e *Engine) givesUpAt(r *run, id record.AttemptID) time.Time {
	return latest(r.stopHeartbeats[id].Add(e.workerTimeout), e.graceEnds)
}

// finishStops lets the run go on without the attempts for which over is true.
func (e *Engine) finishStops(r *run, over func(record.AttemptID) bool) {
	var left []record.Stopping
	for _, s := range r.Stopping {
		if !over(s.AttemptID) {
			left = append(left, s)
			continue
		}
		for _, pool := range s.Pools {
			e.freeSlot(s.TaskID, pool)
		}
	}
	if len(left) == len(r.Stopping) {
		return
	}
	r.unfinished -= len(r.Stopping) - len(left)
	r.Stopping = left
	e.markRunDirty(r)
	e.armRunTimer(r)
	if r.unfinished == 0 {
		e.endRun(r, r.outcome())
	} else {
		e.unpark(r)
	}
}
