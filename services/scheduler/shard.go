package scheduler

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A shard is what the scheduler has in memory under one fence.
type shard struct {
	store.Fence
	engine *engine.Engine
	// ctx ends when the shard is forgotten.
	ctx           context.Context
	cancel        context.CancelFunc
	stopListening func()
	// touched tells that the engine has had input in this turn.
	touched bool
	// left has, with the cause, the runs that only a newer scheduler may change.
	left map[uuid.UUID]error
}

func (s *scheduler) held() []int32 {
	ids := make([]int32, len(s.shards))
	for i, sh := range s.shards {
		ids[i] = sh.Shard
	}
	return ids
}

// shard returns nil for one that is not held.
func (s *scheduler) shard(id int32) *shard {
	for _, sh := range s.shards {
		if sh.Shard == id {
			return sh
		}
	}
	return nil
}

// acquire takes and restores shards until the scheduler has its share, or none is free.
func (s *scheduler) acquire(ctx context.Context, t *turn) error {
	missing := int(s.share.Load()) - len(s.shards)
	if missing <= 0 {
		return nil
	}
	s.balanced = false
	fences, err := s.store.Acquire(ctx, s.lease, s.held(), missing)
	if err != nil || len(fences) == 0 {
		return err
	}
	ids := make([]int32, len(fences))
	for i, fence := range fences {
		sh := &shard{Fence: fence, engine: engine.New(s.WorkerTimeout), left: map[uuid.UUID]error{}}
		sh.ctx, sh.cancel = context.WithCancel(context.Background())
		sh.engine.KeepQueued(s.queuedInMemory)
		// What arrives waits for the loop, which is here until the shard is restored.
		if err := s.listen(sh); err != nil {
			sh.cancel()
			return err
		}
		s.shards = append(s.shards, sh)
		ids[i] = fence.Shard
	}
	heldShards.Set(float64(len(s.shards)))
	s.log.Info("acquired shards", "shards", ids)
	// Pauses and limits are known first, so that nothing starts against them.
	s.catalog.edition = unread
	news, err := s.store.ReadUpdates(ctx, nil, nil, 0)
	if err == nil {
		err = s.readCatalog(ctx, t, news.CatalogRevision)
	}
	if err != nil {
		return err
	}
	return s.restore(ctx, t, ids)
}

func (s *scheduler) restore(ctx context.Context, t *turn, ids []int32) error {
	shelves, err := s.store.Shelves(ctx, ids)
	if err != nil {
		return err
	}
	for _, shelf := range shelves {
		s.shard(shelf.Shard).engine.RestoreShelf(engine.Shelf{Workflow: shelf.Workflow, Number: shelf.Number, Runs: shelf.Runs})
	}
	runs, err := s.store.Unfinished(ctx, ids)
	if err != nil {
		return err
	}
	stored := map[int32][]engine.Stored{}
	for _, run := range runs {
		w, err := s.definition(ctx, t, run)
		if err != nil {
			return err
		}
		if w != nil {
			stored[run.Shard] = append(stored[run.Shard], engine.Stored{Run: run.Run, Tasks: run.Tasks, Workflow: w})
		}
	}
	for _, id := range ids {
		sh := s.shard(id)
		sh.engine.Restore(t.now, stored[id])
		sh.touched = true
	}
	return nil
}

// definition returns the workflow of a run that is to enter the engine. It returns nil for a run
// that it has failed, or left for a newer scheduler, so that one run never holds up its shard.
func (s *scheduler) definition(ctx context.Context, t *turn, run store.Snapshot) (*workflow.Workflow, error) {
	sh := s.shard(run.Shard)
	w, err := s.store.Definition(ctx, run.Version)
	stored := engine.Stored{Run: run.Run, Tasks: run.Tasks, Workflow: w}
	switch {
	case isTooNew(err):
		s.leave(sh, run.ID, err)
		sh.engine.Leave(run.Run)
	case errors.As(err, new(store.UnreadableError)):
		sh.engine.Refuse(t.now, stored, err)
	case err == nil && s.brokenRuns[keyOf(&run.Run)] != nil:
		sh.engine.Refuse(t.now, stored, s.brokenRuns[keyOf(&run.Run)])
	default:
		return w, err
	}
	return nil, nil
}

func (s *scheduler) listen(sh *shard) (err error) {
	sh.stopListening, err = s.broker.listen(sh.Shard, func(report *events.Report, replyTo string) {
		s.post(sh, func(t *turn) { t.verdicts = append(t.verdicts, verdict{sh.judge(t, report), replyTo}) })
	}, func(wake *events.Wake, _ string) {
		s.send(input{shard: sh, early: true, apply: func(t *turn) {
			t.woken = append(t.woken, wake.Rows...)
			t.wholeInbox = t.wholeInbox || len(wake.Rows) == 0
		}})
	})
	return err
}

func (sh *shard) judge(t *turn, report *events.Report) (verdict events.Verdict) {
	for _, result := range report.Results {
		if sh.left[result.Run] != nil {
			verdict.Unheard = append(verdict.Unheard, result.AttemptID)
		} else {
			sh.engine.Finish(t.now, report.Worker, result)
		}
	}
	for _, id := range report.Holding {
		if sh.left[id.Run] != nil {
			verdict.Unheard = append(verdict.Unheard, id)
		} else if !sh.engine.Hold(t.now, report.Worker, id) {
			verdict.Stop = append(verdict.Stop, id)
		}
	}
	return verdict
}

// release gives up the shards that are over the scheduler's share.
func (s *scheduler) release(ctx context.Context) error {
	s.forgetAllBut(int(s.share.Load()))
	if s.balanced {
		return nil
	}
	err := s.store.Release(ctx, s.lease, s.held())
	s.balanced = err == nil
	return err
}

// forgetAllBut keeps the n shards that have been held the longest.
func (s *scheduler) forgetAllBut(n int) {
	if len(s.shards) <= n {
		return
	}
	for _, sh := range s.shards[n:] {
		sh.cancel()
		sh.stopListening()
	}
	s.shards = slices.Delete(s.shards, n, len(s.shards))
	s.balanced = false
	s.catalog.drop(func(p *plan) bool { return p.shard.ctx.Err() != nil })
	heldShards.Set(float64(n))
}
