package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// recheckInterval is how late a reply can be when the event of a run's end is lost.
const recheckInterval = time.Second

// Waiting is how a request that returns a run may ask for it.
type Waiting struct {
	Wait   patience   `query:"wait" doc:"Holds the reply until the run ends, for at most this long, such as 30s."`
	Detail api.Detail `query:"detail" enum:"run,states,outputs,items" default:"items" doc:"How much to say about tasks. Each includes the one before."`
}

// patience is a struct only so that huma reads it as text.
type patience struct{ time.Duration }

func (p *patience) UnmarshalText(text []byte) (err error) {
	p.Duration, err = schedule.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("wait: %w", err)
	}
	return nil
}

// await returns a run when it has ended, or when the request's patience has.
func (g *gateway) await(ctx context.Context, id uuid.UUID, w Waiting) (*api.Run, error) {
	ended, unwatch := g.watchers.watch(id)
	defer unwatch()
	var run *store.Snapshot
	var err error
	if w.Wait.Duration > 0 {
		run, err = g.store.EndedRun(ctx, id, details[w.Detail])
	}
	if run == nil && err == nil {
		run, err = g.waitFor(ctx, id, ended, w)
	}
	if err != nil {
		return nil, orNoRun(id, err)
	}
	return g.newPresenter(w.Detail).run(ctx, run)
}

// waitFor reads a run once its end is announced or seen, or when there is no more time to wait.
func (g *gateway) waitFor(ctx context.Context, id uuid.UUID, ended <-chan struct{}, w Waiting) (*store.Snapshot, error) {
	waiting, cancel := context.WithTimeout(ctx, w.Wait.Duration)
	defer cancel()
	for {
		select {
		case <-time.After(recheckInterval):
			if run, _ := g.store.EndedRun(waiting, id, details[w.Detail]); run != nil {
				return run, nil
			}
			continue
		case <-ended:
		case <-waiting.Done():
		case <-g.stopping:
		}
		return g.store.Run(ctx, id, details[w.Detail])
	}
}

// watchers are the requests that wait for runs to end.
type watchers struct {
	mu    sync.Mutex
	byRun map[uuid.UUID][]chan struct{}
}

// watch returns a channel that is closed if the run's end is announced before unwatch is called.
func (w *watchers) watch(run uuid.UUID) (ended <-chan struct{}, unwatch func()) {
	own := make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[uuid.UUID][]chan struct{}{}
	}
	w.byRun[run] = append(w.byRun[run], own)
	return own, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byRun[run] = slices.DeleteFunc(w.byRun[run], func(c chan struct{}) bool { return c == own })
		if len(w.byRun[run]) == 0 {
			delete(w.byRun, run)
		}
	}
}

func (w *watchers) notice(message *nats.Msg) {
	var change events.Change
	if _, err := events.Parse(message.Data, &change); err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ended := range w.byRun[change.Run] {
		close(ended)
	}
	delete(w.byRun, change.Run)
}
