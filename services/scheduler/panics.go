package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A runKey knows a run after a failed turn, which gives the run of a tick a new id.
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

// decideSafely keeps a panic with the run that caused it. The panic fails its turn, so all memory
// is dropped, and the run fails when it is next met. Any other panic ends the scheduler.
func (s *scheduler) decideSafely(ctx context.Context, t *turn, inputs []input, doChores bool) (err error) {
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
	return s.decideAndCommit(ctx, t, inputs, doChores)
}

func (s *scheduler) interruptedRun() *record.Run {
	for _, sh := range s.shards {
		if run := sh.engine.Interrupted(); run != nil {
			return run
		}
	}
	return nil
}
