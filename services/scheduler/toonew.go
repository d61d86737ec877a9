package scheduler

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// What a newer Sluice has stored, and this one does not know, is left as it is. A newer
// scheduler takes all shards as soon as it starts, and finds it there.

// What a newer Sluice has stored, and this one does not know, is left as it is. A newer
// scheduler takes all shards as soon as it starts, and finds it there.

// markTooNew notes a run that only a newer scheduler may change. Its requests and reports then wait too.
func (s *scheduler) markTooNew(sh *shard, run uuid.UUID, cause error) {
	if sh.tooNew[run] == nil {
		s.log.Warn("left a run for a newer scheduler", "run", run, "error", cause)
	}
	sh.tooNew[run] = cause
}

// checkTooNew returns a [record.TooNewError] if a run that is not in the engine waits for a newer scheduler.
// Its request to start may have been left by an earlier owner of the shard.
func (s *scheduler) checkTooNew(ctx context.Context, id uuid.UUID) error {
	run, err := s.store.Run(ctx, id, store.NoTasks)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.State.Ended() {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = s.store.Definition(ctx, run.Version)
	if errors.As(err, new(store.UnreadableError)) && !record.IsTooNew(err) {
		return nil
	}
	return err
}
