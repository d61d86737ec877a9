package gateway

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

// awaitsInterval is how long events are still stored after the last run that waited for them has ended.
const awaitsInterval = time.Minute

func (g *gateway) keepAwaitsFresh(ctx context.Context) {
	for service.Tick(ctx, awaitsInterval) {
		g.refreshAwaits(ctx)
	}
}

// refreshAwaits only logs a failure, since the next refresh makes up for it.
func (g *gateway) refreshAwaits(ctx context.Context) {
	refreshed, err := g.store.RefreshAwaits(ctx)
	if err != nil && ctx.Err() == nil {
		g.outage.logFailure(ctx, g.log, "refresh the events that workflows wait for", err)
	}
	if refreshed {
		g.bus.PostNews()
	}
}

// listenFor has the events stored that a run of w will wait for, though w is no longer deployed.
func (g *gateway) listenFor(ctx context.Context, w *workflow.Workflow) error {
	types := w.Awaits()
	if len(types) == 0 {
		return nil
	}
	defer g.bus.PostNews()
	return g.store.Await(ctx, w.ID, types)
}
