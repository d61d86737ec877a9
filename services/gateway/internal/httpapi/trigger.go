package httpapi

import (
	"context"
	"net/http"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
	"github.com/sluice-workflows/sluice/services/gateway/internal/intake"
)

type triggerInput struct {
	WorkflowPath
	Waiting
	Key         string `header:"Idempotency-Key" maxLength:"250" doc:"A request that repeats a key gets the run that the first one started."`
	Traceparent string `header:"traceparent" doc:"The W3C trace context that the run continues."`
	Body        *api.Trigger
}

type triggerReply struct {
	Status int
	Body   *api.Run
}

func (h *RunRoutes) trigger(ctx context.Context, in *triggerInput) (*triggerReply, error) {
	id := uuid.Must(uuid.NewV7())
	trigger := intake.Trigger{Workflow: in.ID, Run: id, Key: in.Key, Audit: auditOf(ctx).handOver()}
	if in.Body != nil {
		trigger.Trigger = *in.Body
	}
	ended, unwatch := h.Watch.End(id)
	defer unwatch()
	run, err := h.Requests.Start(telemetry.WithParent(ctx, in.Traceparent), &trigger)
	if err != nil {
		return nil, err
	}
	if run.ID != id {
		repeated, err := h.await(ctx, run.ID, in.Waiting)
		return &triggerReply{http.StatusOK, repeated}, err
	}
	snapshot := &store.Snapshot{Run: run}
	if in.Wait.Duration > 0 {
		// The run exists, so the caller must learn its id even if no more can be read.
		if read, err := h.waitFor(ctx, id, ended, in.Waiting); err == nil {
			snapshot = read
		}
	}
	started, err := h.Presenter.begin(in.Detail).run(ctx, snapshot)
	return &triggerReply{http.StatusCreated, started}, err
}
