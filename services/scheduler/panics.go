package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A runKey identifies a run across a failed iteration, after which the run of a tick gets a new id.
type runKey struct {
	id   uuid.UUID
	tick store.Tick
}

func keyOf(run *record.Run) runKey {
	if run.Kind == record.Scheduled {
		return runKey{tick: store.TickOf(run)}
	}
	return runKey{id: run.ID}
}

// decideSafely confines a panic to the run that caused it. The panic fails its iteration, so all memory
// is dropped, and the run fails when it is next loaded. Any other panic ends the scheduler.
func (s *scheduler) decideSafely(ctx context.Context, it *iteration, inputs []input, doMaintenance bool) (err error) {
	defer func() {
		run := s.interruptedRun()
		if run == nil || err != nil {
			return
		}
		fault := recover()
		s.log.Error("failing a run that caused a panic", "run", run.ID, "panic", fault, "stack", string(debug.Stack()))
		err = fmt.Errorf("a fault in the scheduler: %v", fault)
		s.brokenRuns[keyOf(run)] = err
	}()
	return s.decideAndCommit(ctx, it, inputs, doMaintenance)
}

func (s *scheduler) interruptedRun() *record.Run {
	for _, sh := range s.shards {
		if run := sh.engine.Interrupted(); run != nil {
			return run
		}
	}
	return nil
}
