package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// maxSubmissions bounds one transaction of new runs.
	maxSubmissions = 1000
	submitTimeout  = 30 * time.Second
)

type submission struct {
	store.Submission
	deed store.Deed
}

// submit stores a run in the inbox, with who asked for it, sharing a commit with whatever else is waiting.
func (g *gateway) submit(ctx context.Context, run store.Submission) (taken bool, err error) {
	deed := deedOf(ctx)
	deed.Starts = run.Run.ID
	deed.Detail = "run " + run.Run.ID.String()
	deed.settled = true
	wakes, err := g.submissions.Join(ctx, struct{}{}, &submission{run, deed.Deed})
	return err == nil && slices.Contains(wakes[run.Run.Shard], run.Run.ID), err
}

func (g *gateway) submitAll(_ struct{}, waiting []*submission) (store.Wakes, error) {
	runs, deeds := make([]store.Submission, len(waiting)), make([]store.Deed, len(waiting))
	for i, s := range waiting {
		runs[i] = s.Submission
		deeds[i] = s.deed
	}
	ctx, cancel := context.WithTimeout(context.Background(), submitTimeout)
	defer cancel()
	wakes, err := g.store.Submit(ctx, runs, deeds...)
	if err == nil {
		g.bus.Wake(wakes)
	}
	return wakes, err
}
