package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/store"
)

const (
	// maxSubmissions bounds one transaction of new runs.
	maxSubmissions = 1000
	submitTimeout  = 30 * time.Second
)

type submission struct {
	store.Submission
	deed  store.Deed
	taken bool
	done  chan error
}

// submit stores a run in the inbox, with who asked for it, sharing a commit with whatever else is waiting.
func (g *gateway) submit(ctx context.Context, run store.Submission) (taken bool, err error) {
	deed := deedOf(ctx)
	deed.Starts, deed.Detail, deed.settled = run.Run.ID, "run "+run.Run.ID.String(), true
	s := &submission{Submission: run, deed: deed.Deed, done: make(chan error, 1)}
	select {
	case g.submissions <- s:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	select {
	case err := <-s.done:
		return s.taken, err
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (g *gateway) submitAll(ctx context.Context) {
	for {
		waiting := takeAll(ctx, g.submissions)
		if len(waiting) == 0 {
			return
		}
		runs, deeds := make([]store.Submission, len(waiting)), make([]store.Deed, len(waiting))
		for i, s := range waiting {
			runs[i], deeds[i] = s.Submission, s.deed
		}
		bounded, cancel := context.WithTimeout(ctx, submitTimeout)
		wakes, err := g.store.Submit(bounded, runs, deeds...)
		cancel()
		if err == nil {
			g.bus.Wake(wakes)
		}
		for _, s := range waiting {
			s.taken = err == nil && slices.Contains(wakes[s.Run.Shard], s.Run.ID)
			s.done <- err
		}
	}
}

// takeAll waits for a value, and takes all that are there with it. It returns none once ctx has ended.
func takeAll[T any](ctx context.Context, queue <-chan T) []T {
	select {
	case <-ctx.Done():
		return nil
	case first := <-queue:
		all := append(make([]T, 0, 1+len(queue)), first)
		for len(all) < cap(all) {
			all = append(all, <-queue)
		}
		return all
	}
}
