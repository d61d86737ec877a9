package web

import (
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// pageSize is how many rows a list shows at once.
const pageSize = 100

func runsPage(v *visit) (*view, error) {
	query := v.query("workflow", "state", "kind", "parent", "cursor")
	query.Set("limit", "50")
	query.Set("detail", string(api.DetailRun))
	list, err := v.client.Runs(v.ctx, query)
	return show("runs", "Runs", "Runs", data{"List": list}).following(""), err
}

// runView begins any of a run's pages, with what their common head shows.
func (v *visit) runView(template string) (*view, *api.Run, []namedTask, error) {
	run, err := v.client.Run(v.ctx, v.ID(), api.DetailStates, 0)
	if err != nil {
		return nil, nil, nil, err
	}
	tasks, counts := tasksOf(run), map[record.State]int{}
	for _, task := range tasks {
		counts[task.State]++
	}
	d := data{"Run": run, "Tally": tallyOf(counts), "Telling": mostTelling(tasks), "Trace": strings.ReplaceAll(v.TraceURL, "{trace_id}", run.TraceID)}
	return show(template, "Runs", run.Workflow+": "+string(run.State), d).following(run.Workflow), run, tasks, nil
}

// mostTelling names the task whose log a reader most likely wants.
func mostTelling(tasks []namedTask) string {
	for _, state := range []record.State{record.Failed, record.Running, record.Waiting} {
		if i := slices.IndexFunc(tasks, func(t namedTask) bool { return t.State == state }); i >= 0 {
			return tasks[i].Name
		}
	}
	return tasks[0].Name
}

func runPage(v *visit) (*view, error) {
	page, run, tasks, err := v.runView("run")
	if err != nil {
		return nil, err
	}
	page.Data["Graph"] = drawRun(tasks)
	if state := record.State(v.Value("state")); state != "" {
		tasks = slices.DeleteFunc(tasks, func(t namedTask) bool { return t.State != state })
	}
	page.Data["Tasks"] = paginate(tasks, v.number("from"), pageSize)
	if run.State != record.Success {
		page.Data["Why"], err = v.client.Why(v.ctx, v.ID(), "")
	}
	return page, err
}

func cancelRun(v *visit) (*view, error) {
	_, err := v.client.Cancel(v.ctx, v.ID(), 0)
	return redirect("/runs/" + v.ID()), err
}

// A revising is a way to change a run's tasks, which is previewed first.
type revising struct {
	verb string
	ask  func(v *visit, tasks []string, dryRun bool) (*api.EditResult, error)
}

var (
	clearing = revising{"Clear", func(v *visit, tasks []string, dryRun bool) (*api.EditResult, error) {
		return v.client.Clear(v.ctx, v.ID(), api.Clearing{
			Tasks: tasks, Failed: v.Has("failed"), Downstream: v.Has("downstream"), Latest: v.Has("latest"), Reapply: v.Has("reapply"), DryRun: dryRun,
		})
	}}
	marking = revising{"Mark", func(v *visit, tasks []string, dryRun bool) (*api.EditResult, error) {
		return v.client.Mark(v.ctx, v.ID(), api.Marking{
			Tasks: tasks, State: record.State(v.ValueOr("as", string(record.Success))), Downstream: v.Has("downstream"), DryRun: dryRun,
		})
	}}
)

func (r revising) page(v *visit) (*view, error) {
	page, _, _, err := v.runView("revise")
	if err != nil {
		return nil, err
	}
	page.live, page.Data["Verb"], page.Data["Named"] = false, r.verb, v.r.Form["task"]
	preview, err := r.ask(v, v.r.Form["task"], true)
	if err == nil {
		page.Data["Marked"], page.Data["Cleared"] = paginate(preview.Marked, 0, pageSize), paginate(preview.Cleared, 0, pageSize)
		page.Data["Warnings"] = preview.Warnings
	}
	return page, v.showRefusal(err)
}

func (r revising) apply(v *visit) (*view, error) {
	_, err := r.ask(v, v.r.Form["task"], false)
	return redirect("/runs/" + v.ID()), err
}
