package deploy

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// awaitsInterval is how long events are still stored after the last run that waited for them has ended.
const awaitsInterval = time.Minute

// KeepAwaitsFresh stops, until ctx ends, the storing of events that no run waits for any longer.
func (d *Deployer) KeepAwaitsFresh(ctx context.Context) {
	for service.Tick(ctx, awaitsInterval) {
		d.refreshAwaits(ctx)
	}
}

// refreshAwaits only logs a failure, since the next refresh makes up for it.
func (d *Deployer) refreshAwaits(ctx context.Context) {
	refreshed, err := d.Deployments.RefreshAwaits(ctx)
	if err != nil && ctx.Err() == nil && !store.Unavailable(err) {
		d.Log.ErrorContext(ctx, "cannot refresh the events that workflows wait for", "error", err)
	}
	if refreshed {
		d.NotifyChanged()
	}
}

// ListenFor has the events stored that a run of w will wait for, though w is no longer deployed.
func (d *Deployer) ListenFor(ctx context.Context, w *workflow.Workflow) error {
	types := w.Awaits()
	if len(types) == 0 {
		return nil
	}
	defer d.NotifyChanged()
	return d.Deployments.Await(ctx, w.ID, types)
}
