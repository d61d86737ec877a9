package httpapi

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

// recheckInterval is how late a reply can be when the event of a run's end is lost.
const recheckInterval = time.Second

// Waiting is how a request that returns a run may ask for it.
type Waiting struct {
	Wait   waitDuration `query:"wait" doc:"Holds the reply until the run ends, for at most this long, such as 30s."`
	Detail api.Detail   `query:"detail" enum:"run,states,outputs,items" default:"items" doc:"How much to say about tasks. Each includes the one before."`
}

// waitDuration is a struct only so that huma reads it as text.
type waitDuration struct{ time.Duration }

func (p *waitDuration) UnmarshalText(text []byte) (err error) {
	p.Duration, err = schedule.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("wait: %w", err)
	}
	return nil
}

// await returns a run when it has ended, or when the request's wait is over.
func (h *RunRoutes) await(ctx context.Context, id uuid.UUID, w Waiting) (*api.Run, error) {
	ended, unwatch := h.Watch.End(id)
	defer unwatch()
	var run *store.Snapshot
	var err error
	if w.Wait.Duration > 0 {
		run, err = h.Runs.EndedRun(ctx, id, details[w.Detail])
	}
	if run == nil && err == nil {
		run, err = h.waitFor(ctx, id, ended, w)
	}
	if err != nil {
		return nil, refusal.OrNoRun(id, err)
	}
	return h.Presenter.begin(w.Detail).run(ctx, run)
}

// waitFor reads a run once its end is announced or seen, or when there is no more time to wait.
func (h *RunRoutes) waitFor(ctx context.Context, id uuid.UUID, ended <-chan struct{}, w Waiting) (*store.Snapshot, error) {
	waiting, cancel := context.WithTimeout(ctx, w.Wait.Duration)
	defer cancel()
	for {
		select {
		case <-time.After(recheckInterval):
			if run, _ := h.Runs.EndedRun(waiting, id, details[w.Detail]); run != nil {
				return run, nil
			}
			continue
		case <-ended:
		case <-waiting.Done():
		case <-h.Stopping:
		}
		return h.Runs.Run(ctx, id, details[w.Detail])
	}
}
