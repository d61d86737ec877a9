package gateway

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const maxReleases = 200

func (g *gateway) listWorkflows(ctx context.Context, in *struct {
	Search string `query:"search" doc:"Keeps those that have this in their id, doc or tags."`
	Tag    string `query:"tag"`
	Only   string `query:"only" enum:"paused,running,failing" doc:"One is failing if the newest of its runs to have ended failed."`
	Recent int    `query:"recent" minimum:"0" maximum:"25" doc:"Adds this many of each one's newest runs."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"By default there is none."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
},
) (*reply[api.WorkflowList], error) {
	filter := store.WorkflowFilter{Search: in.Search, Tag: in.Tag, Only: in.Only, After: in.Cursor}
	if in.Limit > 0 {
		filter.Limit = in.Limit + 1
	}
	all, err := g.store.FindWorkflows(ctx, filter)
	var list api.WorkflowList
	if in.Limit > 0 {
		all, list.Next = cutPage(all, in.Limit, func(d store.Deployed) string { return d.ID })
	}
	list.Workflows = make([]api.Workflow, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		list.Workflows[i], err = g.describe(ctx, all[i])
	}
	if err == nil {
		err = g.addMissed(ctx, list.Workflows)
	}
	if in.Recent > 0 && err == nil {
		err = g.addRecent(ctx, list.Workflows, in.Recent)
	}
	return &reply[api.WorkflowList]{list}, err
}

func (g *gateway) addRecent(ctx context.Context, workflows []api.Workflow, limit int) error {
	runs, err := g.store.RecentRuns(ctx, describeAll(workflows, func(w api.Workflow) string { return w.ID }), limit)
	results := map[string][]api.Result{}
	for _, run := range runs {
		results[run.Workflow] = append(results[run.Workflow], api.Result{
			ID: run.ID, State: run.State, CreatedAt: api.NewTime(run.CreatedAt), StartedAt: api.NewTime(run.StartedAt), EndedAt: api.NewTime(run.EndedAt),
		})
	}
	for i := range workflows {
		workflows[i].Recent = results[workflows[i].ID]
	}
	return err
}

func (g *gateway) getOverview(ctx context.Context, _ *struct{}) (_ *reply[api.Overview], err error) {
	var overview api.Overview
	overview.Workflows, overview.Tags, err = g.store.Tags(ctx)
	if err == nil {
		overview.Problems, err = g.store.LoadProblems(ctx)
	}
	return &reply[api.Overview]{overview}, err
}

func (g *gateway) listVersions(ctx context.Context, in *WorkflowPath) (*reply[api.History], error) {
	releases, err := g.store.Releases(ctx, in.ID, maxReleases)
	if len(releases) == 0 && err == nil {
		err = g.orNoWorkflow(ctx, in.ID, store.ErrNotFound)
	}
	return &reply[api.History]{api.History{Versions: describeAll(releases, func(r store.Release) api.Release {
		return api.Release{Version: r.Version, Revision: r.Revision, DeployedAt: api.NewTime(r.DeployedAt)}
	})}}, err
}

// getGrid has the tasks of the current version, and after them any that only the runs' versions have.
func (g *gateway) getGrid(ctx context.Context, in *struct {
	WorkflowPath
	Limit  int       `query:"limit" minimum:"1" maximum:"100" default:"30" doc:"How many runs."`
	Cursor uuid.UUID `query:"cursor" doc:"The next of the page before."`
	From   int       `query:"from" minimum:"0" doc:"The first of up to 60 tasks."`
},
) (*reply[api.Grid], error) {
	target, err := g.target(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	list, err := g.listRuns(ctx, &listInput{Workflow: in.ID, Limit: in.Limit, Cursor: in.Cursor, Detail: api.DetailRun})
	if err != nil {
		return nil, err
	}
	grid := api.Grid{RunList: list.Body, Rows: []api.GridRow{}}
	versions := []*workflow.Workflow{target.Workflow}
	for _, run := range grid.Runs {
		w, err := g.store.DefinitionIfReadable(ctx, run.Version)
		if err != nil {
			return nil, err
		}
		if w != nil {
			versions = append(versions, w)
		}
	}
	names := taskNames(slices.Compact(slices.Clone(versions)))
	grid.Tasks = len(names)
	names = names[min(in.From, len(names)):]
	names = names[:min(api.GridRows, len(names))]
	cells, err := g.store.Cells(ctx, describeAll(grid.Runs, func(r *api.Run) uuid.UUID { return r.ID }), names)
	states := make(map[record.TaskID]record.State, len(cells))
	for _, cell := range cells {
		states[record.TaskID{Run: cell.Run, Task: cell.Task}] = cell.State
	}
	for _, name := range names {
		row := api.GridRow{Task: name, States: make([]record.State, len(grid.Runs))}
		for i, run := range grid.Runs {
			row.States[i] = states[record.TaskID{Run: run.ID, Task: name}]
			if row.States[i] == "" && versions[i+1].Task(name) != nil {
				row.States[i] = unreached(run.State)
			}
		}
		grid.Rows = append(grid.Rows, row)
	}
	return &reply[api.Grid]{grid}, err
}

func taskNames(versions []*workflow.Workflow) (names []string) {
	listed := map[string]bool{}
	for _, w := range versions {
		for _, task := range w.Tasks {
			if !task.Hidden() && !listed[task.Name] {
				listed[task.Name] = true
				names = append(names, task.Name)
			}
		}
	}
	return names
}

func blocksOf(w *workflow.Workflow) []api.Block {
	blocks := make([]api.Block, 0, len(w.Tasks))
	for _, task := range w.Tasks {
		if !task.Hidden() {
			blocks = append(blocks, api.Block{Name: task.Name, Type: task.Type, Needs: task.Needs})
		}
	}
	return blocks
}
