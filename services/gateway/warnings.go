package gateway

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/engine"
	"github.com/sluice-workflows/sluice/libs/launch"
	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/store"
	"github.com/sluice-workflows/sluice/libs/workflow"
)

// maxWarnings bounds what a preview says about a large workflow.
const maxWarnings = 10

// ledgerWarnings says, before a clear, which tasks will not simply write again.
func ledgerWarnings(run engine.Stored, revision record.Revision, plan engine.Plan) []string {
	cleared := map[string]bool{}
	for _, id := range plan.Cleared {
		cleared[id.Task] = true
	}
	succeeded := map[string]bool{}
	for i := range run.Tasks {
		if run.Tasks[i].State == record.Success {
			succeeded[run.Tasks[i].Task] = true
		}
	}
	upstreamWriters := map[string]string{}
	for _, doubt := range plan.Doubts {
		upstreamWriters[doubt.Task] = doubt.UpstreamWriter
	}

	var warnings []string
	for _, task := range run.Workflow.Tasks {
		name, writer := task.Name, upstreamWriters[task.Name]
		switch {
		case !succeeded[name] || cleared[name] && revision.Reapply:
		case !task.WritesOnce() && cleared[name] && writer != "":
			warnings = append(warnings, fmt.Sprintf(
				"%s runs its child again after %s, so an append there will fail. Add --reapply to write again, or mark it as a success.", name, writer))
		case !task.WritesOnce():
		case cleared[name] && writer != "":
			warnings = append(warnings, fmt.Sprintf(
				"%s will fail, since it has written and %s runs again before it. Add --reapply to write again, or mark it as a success.", name, writer))
		case cleared[name]:
			warnings = append(warnings, fmt.Sprintf(
				"%s does not repeat what it has written, and fails if its input has changed. Add --reapply to write again, or mark it as a success.", name))
		case writer != "":
			warnings = append(warnings, fmt.Sprintf(
				"%s may undo what %s has written, which does not run again. Add --downstream and --reapply to write again.", writer, name))
		}
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("The same holds for %d more tasks.", more))
	}
	return warnings
}

// maxPreviewedRuns bounds the runs that are read in search of a warning.
const maxPreviewedRuns = 20

// backfillWarnings gives the warnings of the first run that a backfill clears and that has any.
func (g *gateway) backfillWarnings(ctx context.Context, target launch.Target, requests []record.Request) ([]string, error) {
	clears := slices.DeleteFunc(slices.Clone(requests), func(r record.Request) bool { return r.Verb != record.Revise })
	for _, request := range clears[:min(len(clears), maxPreviewedRuns)] {
		run, err := g.store.Run(ctx, request.To.ID, store.Rows)
		if err != nil {
			return nil, err
		}
		stored := engine.Stored{Run: run.Run, Tasks: run.Tasks, Workflow: target.Workflow}
		plan := engine.Preview(time.Now(), stored, *request.Revision)
		if warnings := ledgerWarnings(stored, *request.Revision, plan); warnings != nil {
			return warnings, nil
		}
	}
	return nil, nil
}

// firstToWriteOnce returns a task that relies on a ledger, or nil.
func firstToWriteOnce(w *workflow.Workflow) *workflow.Task {
	i := slices.IndexFunc(w.Tasks, (*workflow.Task).WritesOnce)
	if i < 0 {
		return nil
	}
	return w.Tasks[i]
}
