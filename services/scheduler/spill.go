package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// queuedInMemory is how many of a workflow's runs may wait for room in memory. The rest are only rows.
	queuedInMemory = 256
	// spillPage bounds what one read of spilled runs adds to an iteration.
	spillPage = 2000
)

// refillQueues reports the spilled runs that are late, or else loads those that will soon start.
// It reads rows, so it comes before anything in the iteration can have changed them.
func (s *scheduler) refillQueues(ctx context.Context, it *iteration, doMaintenance bool) error {
	if doMaintenance && slices.ContainsFunc(s.shards, func(sh *shard) bool { return sh.engine.SpilledRuns() > 0 }) {
		late, err := s.store.LateSpilledRuns(ctx, s.shardIDs(), it.now, spillPage)
		if err != nil {
			return err
		}
		if len(late) > 0 {
			it.more = len(late) == spillPage
			return s.withDefinitions(ctx, it, late, func(e *engine.Engine, run record.Run, w *workflow.Workflow) { e.MarkLate(it.now, run, w) })
		}
	}
	var runs []record.Run
	for _, sh := range s.shards {
		for _, queue := range sh.engine.QueuesToRefill() {
			page, err := s.store.SpilledRuns(ctx, store.SpilledQueue{Shard: sh.Shard, Workflow: queue.Workflow, Number: queue.Number, Runs: min(queue.Runs, spillPage)})
			if err != nil {
				return err
			}
			if len(page) == 0 && !sh.hasInput {
				return errors.New("queued runs of " + queue.Workflow + " are no longer where they were left")
			}
			runs = append(runs, page...)
		}
	}
	return s.unspill(ctx, it, runs...)
}

func (s *scheduler) unspill(ctx context.Context, it *iteration, runs ...record.Run) error {
	return s.withDefinitions(ctx, it, runs, func(e *engine.Engine, run record.Run, w *workflow.Workflow) { e.Unspill(it.now, run, w) })
}

func (s *scheduler) withDefinitions(ctx context.Context, it *iteration, runs []record.Run, do func(*engine.Engine, record.Run, *workflow.Workflow)) error {
	for _, run := range runs {
		w, err := s.definitionOrSkip(ctx, it, store.Snapshot{Run: run})
		if err != nil {
			return err
		}
		sh := s.shard(run.Shard)
		sh.hasInput = true
		if w != nil {
			do(sh.engine, run, w)
		}
	}
	return nil
}

// cancel also reaches a run that is spilled.
func (s *scheduler) cancel(ctx context.Context, it *iteration, sh *shard, id uuid.UUID) error {
	if sh.mayHaveSpilled(id) {
		run, err := s.store.Run(ctx, id, store.NoTasks)
		if err == nil && run.SpillQueue > 0 {
			err = s.unspill(ctx, it, run.Run)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if !sh.engine.Has(id) {
		return s.checkTooNew(ctx, id)
	}
	sh.engine.Cancel(it.now, id)
	return nil
}

func (sh *shard) mayHaveSpilled(id uuid.UUID) bool {
	return !sh.engine.Has(id) && sh.engine.SpilledRuns() > 0
}
