package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"
	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// RunPath names a run in a route.
type RunPath struct {
	ID string `path:"id" doc:"The run's id."`
}

func (p RunPath) parse() (uuid.UUID, error) {
	id, err := uuid.Parse(p.ID)
	if err != nil {
		return id, huma.Error404NotFound(fmt.Sprintf("there is no run %q; a run's id is a UUID", p.ID))
	}
	return id, nil
}

func orNoRun(id uuid.UUID, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return huma.Error404NotFound("there is no run " + id.String())
	}
	return err
}

// findRun returns the run that a path names, without its tasks.
func (g *gateway) findRun(ctx context.Context, path RunPath) (*record.Run, error) {
	id, err := path.parse()
	if err != nil {
		return nil, err
	}
	run, err := g.store.Run(ctx, id, store.NoTasks)
	if err != nil {
		return nil, orNoRun(id, err)
	}
	return &run.Run, nil
}

func (g *gateway) findTask(ctx context.Context, run *record.Run, name string) (*workflow.Task, error) {
	w, err := g.store.Definition(ctx, run.Version)
	if err != nil {
		return nil, err
	}
	return taskOf(w.Of(run), name)
}

func taskOf(w *workflow.Workflow, name string) (*workflow.Task, error) {
	if task := w.Task(name); task != nil {
		return task, nil
	}
	var names []string
	for _, task := range w.Tasks {
		if !task.Hidden() {
			names = append(names, task.Name)
		}
	}
	return nil, huma.Error404NotFound(fmt.Sprintf("%s has no task %q%s", w.ID, name, tasks.SuggestOrList(name, names)))
}

type runInput struct {
	RunPath
	Waiting
}

func (g *gateway) getRun(ctx context.Context, in *runInput) (*reply[*api.Run], error) {
	id, err := in.parse()
	if err != nil {
		return nil, err
	}
	run, err := g.await(ctx, id, in.Waiting)
	return &reply[*api.Run]{run}, err
}

// cancelRun changes nothing about a run that has ended, and returns it as it is.
func (g *gateway) cancelRun(ctx context.Context, in *runInput) (*reply[*api.Run], error) {
	found, err := g.findRun(ctx, in.RunPath)
	if err != nil {
		return nil, err
	}
	if !found.State.Ended() {
		_, wakes, err := g.store.Ask(ctx, record.Request{Verb: record.Cancel, To: found.Ref()})
		if err != nil {
			return nil, err
		}
		g.bus.Wake(wakes)
		g.audit(ctx)
	}
	run, err := g.await(ctx, found.ID, in.Waiting)
	if err == nil {
		run.Cancelling = !run.State.Ended()
	}
	return &reply[*api.Run]{run}, err
}

type listInput struct {
	Workflow string       `query:"workflow"`
	State    record.State `query:"state" enum:"queued,running,success,failed,cancelled"`
	Kind     record.Kind  `query:"kind" enum:"manual,scheduled,backfill,event,child,alert" doc:"Without kind or parent, the runs that send alerts are left out."`
	EventID  string       `query:"event_id" doc:"Keeps the runs that the event with this id started."`
	Parent   uuid.UUID    `query:"parent" doc:"Keeps this run's children and alerts."`
	Limit    int          `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Cursor   uuid.UUID    `query:"cursor" doc:"The next of the page before."`
	Detail   api.Detail   `query:"detail" enum:"run,states,outputs" default:"outputs" doc:"How much to say about tasks. Each includes the one before."`
}

// pageTasks ends a page of large runs early, since a thousand could have ten million tasks.
const pageTasks = 5 * workflow.MaxTasks

func (g *gateway) listRuns(ctx context.Context, in *listInput) (*reply[api.RunList], error) {
	if in.EventID != "" && in.Parent != uuid.Nil {
		return nil, invalid(errors.New("give event_id or parent, not both"))
	}
	filter := store.RunFilter{Workflow: in.Workflow, State: in.State, Kind: in.Kind, EventID: in.EventID, Parent: in.Parent, Before: in.Cursor, Limit: in.Limit + 1}
	runs, err := g.store.Runs(ctx, filter, store.NoTasks)
	if err != nil {
		return nil, err
	}
	limit := in.Limit
	for i, tasks := 0, 0; i < min(len(runs), limit) && in.Detail != api.DetailRun; i++ {
		w, err := g.store.DefinitionIfReadable(ctx, runs[i].Version)
		if err != nil {
			return nil, err
		}
		if w == nil {
			continue
		}
		tasks += len(w.Tasks)
		if tasks > pageTasks {
			limit = i
		}
	}
	runs, next := cutPage(runs, limit, func(r store.Snapshot) string { return r.ID.String() })
	if err := g.store.AddTasks(ctx, runs, details[in.Detail]); err != nil {
		return nil, err
	}
	list := api.RunList{Runs: make([]*api.Run, len(runs)), Next: next}
	presenter := g.newPresenter(in.Detail)
	for i := range list.Runs {
		list.Runs[i], err = presenter.run(ctx, &runs[i])
		if err != nil {
			return nil, err
		}
	}
	return &reply[api.RunList]{list}, nil
}
