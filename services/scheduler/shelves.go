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
	// shelfPage bounds what one read of a shelf adds to a turn.
	shelfPage = 2000
)

// tendShelves tells of shelved runs that are late, or else brings back those whose turn is near.
// It reads rows, so it comes before anything in the turn can have changed them.
func (s *scheduler) tendShelves(ctx context.Context, t *turn, doChores bool) error {
	if doChores && slices.ContainsFunc(s.shards, func(sh *shard) bool { return sh.engine.Shelved() > 0 }) {
		late, err := s.store.LateOnShelves(ctx, s.held(), t.now, shelfPage)
		if err != nil {
			return err
		}
		if len(late) > 0 {
			t.more = len(late) == shelfPage
			return s.withDefinitions(ctx, t, late, func(e *engine.Engine, run record.Run, w *workflow.Workflow) { e.TellLate(t.now, run, w) })
		}
	}
	var runs []record.Run
	for _, sh := range s.shards {
		for _, shelf := range sh.engine.Wanted() {
			page, err := s.store.Shelved(ctx, store.Shelf{Shard: sh.Shard, Workflow: shelf.Workflow, Number: shelf.Number, Runs: min(shelf.Runs, shelfPage)})
			if err != nil {
				return err
			}
			if len(page) == 0 && !sh.touched {
				return errors.New("queued runs of " + shelf.Workflow + " are no longer where they were left")
			}
			runs = append(runs, page...)
		}
	}
	return s.unshelve(ctx, t, runs...)
}

func (s *scheduler) unshelve(ctx context.Context, t *turn, runs ...record.Run) error {
	return s.withDefinitions(ctx, t, runs, func(e *engine.Engine, run record.Run, w *workflow.Workflow) { e.Unshelve(t.now, run, w) })
}

func (s *scheduler) withDefinitions(ctx context.Context, t *turn, runs []record.Run, do func(*engine.Engine, record.Run, *workflow.Workflow)) error {
	for _, run := range runs {
		w, err := s.definition(ctx, t, store.Snapshot{Run: run})
		if err != nil {
			return err
		}
		sh := s.shard(run.Shard)
		sh.touched = true
		if w != nil {
			do(sh.engine, run, w)
		}
	}
	return nil
}

// cancel also reaches a run that is on a shelf.
func (s *scheduler) cancel(ctx context.Context, t *turn, sh *shard, id uuid.UUID) error {
	if sh.mayHaveShelved(id) {
		run, err := s.store.Run(ctx, id, store.NoTasks)
		if err == nil && run.Shelf > 0 {
			err = s.unshelve(ctx, t, run.Run)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if !sh.engine.Has(id) {
		return s.checkLeft(ctx, id)
	}
	sh.engine.Cancel(t.now, id)
	return nil
}

func (sh *shard) mayHaveShelved(id uuid.UUID) bool {
	return !sh.engine.Has(id) && sh.engine.Shelved() > 0
}
