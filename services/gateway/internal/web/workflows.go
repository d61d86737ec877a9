package web

import (
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func workflowsPage(v *visit) (*view, error) {
	query := v.query("search", "tag", "only", "cursor")
	query.Set("limit", "50")
	query.Set("recent", "12")
	list, err := v.client.FindWorkflows(v.ctx, query)
	if err != nil {
		return nil, err
	}
	for _, w := range list.Workflows {
		slices.Reverse(w.Recent) // so that time runs to the right
	}
	overview, err := v.client.Overview(v.ctx)
	return show("workflows", "Workflows", "Workflows", data{"List": list, "Overview": overview}).following(""), err
}

func pause(v *visit) (*view, error) {
	_, err := v.client.Pause(v.ctx, v.ID(), v.Value("paused") == "true")
	return redirect(within(v.Value("back"))), err
}

// A column is a run in the grid, under the bar of its duration.
type column struct {
	*api.Run
	// Top and Height are in percent.
	Top, Height float64
}

func workflowPage(v *visit) (*view, error) {
	w, err := v.client.Workflow(v.ctx, v.ID())
	if err != nil {
		return nil, err
	}
	grid, err := v.client.Grid(v.ctx, v.ID(), v.query("cursor", "from"))
	if err != nil {
		return nil, err
	}
	d := data{"Workflow": w, "Grid": grid, "Latest": slices.Clone(grid.Runs[:min(len(grid.Runs), 10)])}
	slices.Reverse(grid.Runs)
	for _, row := range grid.Rows {
		slices.Reverse(row.States)
	}
	d["Columns"], d["Longest"], d["Median"] = chartDurations(grid.Runs)
	d["Tasks"] = paginate(make([]struct{}, grid.Tasks), v.number("from"), api.GridRows)
	return show("workflow", "Workflows", w.ID, d).following(w.ID), nil
}

// chartDurations gives a run that has not ended only a stub, so that the chart stands still meanwhile.
func chartDurations(runs []*api.Run) (columns []column, longest, median string) {
	duration := func(run *api.Run) time.Duration {
		if run.StartedAt == nil || run.EndedAt == nil {
			return 0
		}
		return run.EndedAt.Std().Sub(run.StartedAt.Std())
	}
	var known []time.Duration
	for _, run := range runs {
		if d := duration(run); d > 0 {
			known = append(known, d)
		}
	}
	slices.Sort(known)
	most := slices.Max(append(known, 1))
	for _, run := range runs {
		height := max(float64(100*duration(run)/most), 4)
		columns = append(columns, column{run, 100 - height, height})
	}
	if len(known) == 0 {
		return columns, "", ""
	}
	return columns, span(most), span(known[len(known)/2])
}

func workflowGraphPage(v *visit) (*view, error) {
	w, err := v.client.Workflow(v.ctx, v.ID())
	if err != nil {
		return nil, err
	}
	d := data{"Workflow": w, "Graph": draw(w.Blocks), "Tasks": paginate(w.Blocks, v.number("from"), pageSize)}
	return show("workflow-graph", "Workflows", w.ID, d), nil
}

// maxSourceLines bounds what a page shows of a definition, line by line. A longer one is shown in one piece.
const maxSourceLines = 5000

func sourcePage(v *visit) (*view, error) {
	w, err := v.client.WorkflowAt(v.ctx, v.ID(), v.Value("version"))
	if err != nil {
		return nil, err
	}
	if v.Has("download") {
		return v.downloadYAML(w.ID, w.Source), nil
	}
	d := data{"Workflow": w, "Lines": strings.SplitN(strings.TrimSuffix(w.Source, "\n"), "\n", maxSourceLines)}
	// A workflow that only ever ran from a file or the builder has no history.
	d["History"], err = v.client.History(v.ctx, v.ID())
	if err != nil && w.DeployedAt != nil {
		return nil, err
	}
	if earlier := v.Value("against"); earlier != "" {
		old, err := v.client.WorkflowAt(v.ctx, v.ID(), earlier)
		if err != nil {
			return nil, err
		}
		changes := strings.SplitN(string(diff.Diff("", []byte(old.Source), "", []byte(w.Source))), "\n", maxSourceLines)
		d["Lines"] = changes[min(3, len(changes)):] // those name the files
	}
	return show("source", "Workflows", w.ID, d), nil
}

func (v *visit) downloadYAML(id, source string) *view {
	return v.attachment(id+".yaml", func() error {
		_, err := v.w.Write([]byte(source))
		return err
	})
}
