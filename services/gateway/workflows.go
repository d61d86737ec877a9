package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

// WorkflowPath names a workflow in a route. It is exported so that huma can fill it when embedded.
type WorkflowPath struct {
	ID string `path:"id" doc:"The workflow's id."`
}

func (g *gateway) describe(ctx context.Context, d store.Deployed) (api.Workflow, error) {
	described := api.Workflow{
		ID: d.ID, Version: d.Version, Revision: d.Revision, Doc: d.Doc, Tags: d.Tags, DeployedAt: api.NewTime(d.DeployedAt),
		Paused: d.Paused, Schedule: d.Schedule,
	}
	if d.Schedule == "" || d.Paused {
		return described, nil
	}
	due, err := g.nextDue(ctx, d)
	described.NextRun = api.NewTime(due)
	return described, err
}

// A forecast is when a workflow is next due, with all that this was worked out from.
type forecast struct {
	version     string
	activeSince time.Time
	progress    schedule.Progress
	due         time.Time
}

// nextDue is zero if no run is coming. It is remembered until it has come, since a list may need thousands.
func (g *gateway) nextDue(ctx context.Context, d store.Deployed) (time.Time, error) {
	f := forecast{version: d.Version, activeSince: d.ActiveSince, progress: d.Progress}
	if known, ok := g.forecasts.Load(d.ID); ok {
		f.due = known.(forecast).due
		if f == known && f.due.After(time.Now()) {
			return f.due, nil
		}
	}
	w, err := g.store.DefinitionIfReadable(ctx, d.Version)
	if w == nil {
		return time.Time{}, err
	}
	tick, coming := w.Timetable().Next(w.Timetable().Last(d.Progress), d.ActiveSince, time.Now())
	if !coming {
		return time.Time{}, nil
	}
	f.due = tick.Due
	g.forecasts.Store(d.ID, f)
	return f.due, nil
}

func (g *gateway) pauser(paused bool) func(context.Context, *WorkflowPath) (*reply[api.Workflow], error) {
	return func(ctx context.Context, in *WorkflowPath) (*reply[api.Workflow], error) {
		if err := g.store.Pause(ctx, in.ID, paused); err != nil {
			return nil, g.orNoWorkflow(ctx, in.ID, err)
		}
		g.bus.PostNews()
		g.audit(ctx)
		return g.getWorkflow(ctx, &versionInput{WorkflowPath: *in})
	}
}

type versionInput struct {
	WorkflowPath
	Version string `query:"version" doc:"Gives the doc, params, source and tasks of this version, though the workflow may have been removed."`
}

func (g *gateway) getWorkflow(ctx context.Context, in *versionInput) (*reply[api.Workflow], error) {
	deployed, err := g.store.Workflow(ctx, in.ID)
	if err != nil && (in.Version == "" || !errors.Is(err, store.ErrNotFound)) {
		return nil, g.orNoWorkflow(ctx, in.ID, err)
	}
	described, err := g.describe(ctx, deployed)
	if err != nil {
		return nil, err
	}
	described.ID = in.ID
	described.Version = cmp.Or(in.Version, deployed.Version)
	described.Source, err = g.store.Source(ctx, described.Version)
	if err != nil {
		return nil, orNo("version", in.Version, err)
	}
	w, err := g.store.Definition(ctx, described.Version)
	if err != nil {
		return nil, err
	} else if w.ID != in.ID {
		return nil, orNo("version", in.Version, store.ErrNotFound)
	}
	if !access.From(ctx).May(access.Deploy, in.ID) {
		described.Source = withoutWebhooks(described.Source, w)
	}
	described.Doc, described.Params, described.Blocks = w.Doc, w.Params, blocksOf(w)
	missed, err := g.store.MissedTicks(ctx, []string{in.ID})
	described.MissedTicks = int(missed[in.ID])
	return &reply[api.Workflow]{described}, err
}

// orNoWorkflow turns ErrNotFound into a refusal that suggests another id.
func (g *gateway) orNoWorkflow(ctx context.Context, id string, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	all, _ := g.store.FindWorkflows(ctx, store.WorkflowFilter{})
	ids := make([]string, len(all))
	for i, deployed := range all {
		ids[i] = deployed.ID
	}
	return huma.Error404NotFound(fmt.Sprintf("there is no workflow %q%s", id, tasks.SuggestOrList(id, ids)))
}

func (g *gateway) putWorkflow(ctx context.Context, in *struct {
	WorkflowPath
	RawBody []byte `contentType:"application/yaml"`
},
) (*reply[api.Workflow], error) {
	w, err := g.parseAlone(ctx, in.ID, in.RawBody)
	if err != nil {
		return nil, err
	}
	if w.ID != in.ID {
		return nil, invalid(fmt.Errorf("the definition's id is %q, but the path names %q", w.ID, in.ID))
	}
	if err := g.checkRunnable(ctx, []*workflow.Workflow{w}); err != nil {
		return nil, err
	}
	return g.deployAlone(ctx, w, store.FromAPI)
}

func (g *gateway) deployAlone(ctx context.Context, w *workflow.Workflow, origin store.Origin) (*reply[api.Workflow], error) {
	if _, err := g.store.Deploy(ctx, store.Deployment{Workflows: []*workflow.Workflow{w}, Origin: origin}); err != nil {
		return nil, err
	}
	g.bus.PostNews()
	g.audit(ctx)
	g.refreshAwaits(ctx)
	return g.getWorkflow(ctx, &versionInput{WorkflowPath: WorkflowPath{w.ID}})
}

func (g *gateway) deleteWorkflow(ctx context.Context, in *WorkflowPath) (*struct{}, error) {
	defer g.refreshAwaits(ctx)
	defer g.bus.PostNews()
	return nil, g.orNoWorkflow(ctx, in.ID, g.store.Remove(ctx, in.ID))
}

func (g *gateway) checkRunnable(ctx context.Context, all []*workflow.Workflow) error {
	_, problems, err := g.store.CheckNeeds(ctx, all)
	if len(problems) > 0 {
		return refuse(problems)
	}
	if err != nil {
		return err
	}
	return g.checkSchedulers(ctx, all)
}

func refuse(problems workflow.Problems) error {
	details := make([]error, len(problems))
	for i, problem := range problems {
		details[i] = &huma.ErrorDetail{Location: problem.Place.String(), Message: problem.Message}
	}
	return huma.Error422UnprocessableEntity(problems[0].String(), details...)
}
