package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// tablesExpired reports whether a run's old temporary tables may be dropped. A run that is
// unknown has been removed, or is another deployment's, which makes its tables again if it needs them.
func (g *gateway) tablesExpired(ctx context.Context, id uuid.UUID) (bool, error) {
	run, err := g.store.Run(ctx, id, store.NoTasks)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return run.State.Ended() && time.Since(run.EndedAt) > tasks.TemporaryLife, nil
}
