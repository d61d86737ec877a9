package httpapi

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
	"github.com/sluice-workflows/sluice/services/gateway/internal/intake"
	"github.com/sluice-workflows/sluice/services/gateway/internal/state"
)

// StateRoutes shows, sets and resets state and watermarks, and verifies syncs.
type StateRoutes struct {
	State     *state.Manager
	Requests  *intake.Requests
	Presenter *Presenter
}

func (h *StateRoutes) register(r *router) {
	operate := needs(auth.Operate)
	created := func(op *huma.Operation) { op.DefaultStatus = http.StatusCreated }
	route(r, "GET /workflows/{id}/state", "Get state and watermarks", h.getState)
	route(r, "PUT /workflows/{id}/state/{name}", "Set state", h.setState, operate)
	route(r, "DELETE /workflows/{id}/state/{name}", "Reset state", h.resetState, operate)
	route(r, "PUT /workflows/{id}/watermarks/{task}", "Set a watermark", h.setWatermark, operate)
	route(r, "DELETE /workflows/{id}/watermarks/{task}", "Reset a watermark", h.resetWatermark, operate)
	route(r, "POST /workflows/{id}/verify", "Verify syncs", h.verify, operate, created)
}

// StatePath names a value of a workflow's state in a route.
type StatePath struct {
	WorkflowPath
	Name string `path:"name"`
}

// WatermarkPath names a task that has a watermark.
type WatermarkPath struct {
	WorkflowPath
	Task string `path:"task"`
}

func (h *StateRoutes) getState(ctx context.Context, in *WorkflowPath) (*reply[api.State], error) {
	shown, err := h.State.Show(ctx, in.ID)
	return &reply[api.State]{shown}, err
}

// afterChange answers a change, which gave err, with the state as it now is.
func (h *StateRoutes) afterChange(ctx context.Context, workflow *WorkflowPath, err error) (*reply[api.State], error) {
	if err != nil {
		return nil, err
	}
	recordAudit(ctx)
	return h.getState(ctx, workflow)
}

func (h *StateRoutes) setState(ctx context.Context, in *struct {
	StatePath
	Body api.StateSetting
},
) (*reply[api.State], error) {
	auditOf(ctx).Detail = in.Name // the value may be a secret
	return h.afterChange(ctx, &in.WorkflowPath, h.State.Set(ctx, in.ID, in.Name, in.Body))
}

func (h *StateRoutes) resetState(ctx context.Context, in *StatePath) (*reply[api.State], error) {
	auditOf(ctx).Detail = in.Name
	return h.afterChange(ctx, &in.WorkflowPath, h.State.Reset(ctx, in.ID, in.Name))
}

func (h *StateRoutes) setWatermark(ctx context.Context, in *struct {
	WatermarkPath
	Body api.WatermarkSetting
},
) (*reply[api.State], error) {
	auditOf(ctx).Detail = in.Task + " to " + in.Body.Value
	return h.afterChange(ctx, &in.WorkflowPath, h.State.SetWatermark(ctx, in.ID, in.Task, in.Body.Value))
}

func (h *StateRoutes) resetWatermark(ctx context.Context, in *WatermarkPath) (*reply[api.State], error) {
	auditOf(ctx).Detail = in.Task
	return h.afterChange(ctx, &in.WorkflowPath, h.State.ResetWatermark(ctx, in.ID, in.Task))
}

func (h *StateRoutes) verify(ctx context.Context, in *struct {
	WorkflowPath
	Body *api.Verification
},
) (*reply[*api.Run], error) {
	trigger := intake.Trigger{Workflow: in.ID, Run: uuid.Must(uuid.NewV7()), Verifies: true}
	if in.Body != nil {
		trigger.Params = in.Body.Params
		trigger.Sync = in.Body.Task
	}
	auditOf(ctx).Detail = trigger.Sync
	trigger.Audit = auditOf(ctx).handOver()
	run, err := h.Requests.Start(ctx, &trigger)
	if err != nil {
		return nil, err
	}
	started, err := h.Presenter.begin(api.DetailStates).run(ctx, &store.Snapshot{Run: run})
	return &reply[*api.Run]{started}, err
}

// taskMemory is nil for a task that has neither read nor written any.
func (p *presentation) taskMemory(row *record.Task) *api.TaskMemory {
	if row.Reading == nil {
		return nil
	}
	shown := &api.TaskMemory{Read: map[string]json.RawMessage{}, Remembered: map[string]json.RawMessage{}, Ignored: map[string]string{}}
	show := func(entry *record.StateEntry) json.RawMessage {
		if p.redactor.Hides(row) || len(entry.Value) > p.budget {
			return nil
		}
		p.budget -= len(entry.Value)
		return p.redactor.StateValue(entry)
	}
	for name, entry := range row.Reading.State.Values() {
		shown.Read[name] = show(entry)
	}
	for _, r := range row.Remembered {
		if r.Ignored == "" {
			shown.Remembered[r.Name] = show(r.Entry)
		} else {
			shown.Ignored[r.Name] = r.Ignored
		}
	}
	if row.Reading.Previous != nil {
		shown.Previous = &row.Reading.Previous.ID
	}
	if len(shown.Read)+len(row.Remembered) == 0 && shown.Previous == nil {
		return nil
	}
	return shown
}
