package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// inboxPatience outlasts a scheduler's takeover.
const inboxPatience = 10 * time.Second

func (g *gateway) clear(ctx context.Context, in *struct {
	RunPath
	Waiting
	Body *api.Clearing
},
) (*reply[api.Revision], error) {
	if in.Body == nil {
		in.Body = &api.Clearing{}
	}
	return g.revise(ctx, revising{
		runInput: runInput{in.RunPath, in.Waiting}, names: in.Body.Tasks, latest: in.Body.Latest, dryRun: in.Body.DryRun,
		Revision: record.Revision{OnlyFailed: in.Body.Failed, Downstream: in.Body.Downstream, Reapply: in.Body.Reapply},
	})
}

func (g *gateway) mark(ctx context.Context, in *struct {
	RunPath
	Waiting
	Body api.Marking
},
) (*reply[api.Revision], error) {
	return g.revise(ctx, revising{
		runInput: runInput{in.RunPath, in.Waiting}, names: in.Body.Tasks, dryRun: in.Body.DryRun,
		Revision: record.Revision{Mark: in.Body.State, Downstream: in.Body.Downstream},
	})
}

type revising struct {
	runInput
	record.Revision
	names          []string
	latest, dryRun bool
}

// revise previews the revision with the engine's own rules, and returns once the scheduler has applied it.
func (g *gateway) revise(ctx context.Context, in revising) (*reply[api.Revision], error) {
	id, err := in.parse()
	if err != nil {
		return nil, err
	}
	run, err := g.store.Run(ctx, id, store.Rows)
	if err != nil {
		return nil, orNoRun(id, err)
	}
	if err := g.checkRevisable(ctx, &run.Run); err != nil {
		return nil, err
	}
	w, err := g.completeRevision(ctx, run, &in)
	if err != nil {
		return nil, err
	}
	former, err := g.store.DefinitionIfReadable(ctx, run.Version)
	if err != nil {
		return nil, err
	}
	if !in.Reapply {
		if err := refuseLostWrites(former, w, mayHaveWritten(run.Tasks)); err != nil {
			return nil, err
		}
	}
	stored := engine.Stored{Run: run.Run, Tasks: run.Tasks, Workflow: w, Former: former}
	plan := engine.Preview(time.Now(), stored, in.Revision)
	done := api.Revision{Cleared: labels(plan.Cleared), Marked: labels(plan.Marked), Warnings: ledgerWarnings(stored, in.Revision, plan)}
	deedOf(ctx).Detail, deedOf(ctx).settled = summarise(done, in.Mark), in.dryRun
	if in.dryRun {
		in.Wait.Duration = 0
	} else if err := g.listenFor(ctx, w); err != nil {
		return nil, err
	} else if err := g.askAndWait(ctx, record.Request{Verb: record.Revise, To: run.Ref(), Revision: &in.Revision}); err != nil {
		return nil, err
	}
	done.Run, err = g.await(ctx, id, in.Waiting)
	return &reply[api.Revision]{done}, err
}

func (g *gateway) checkRevisable(ctx context.Context, run *record.Run) error {
	if run.Cancelling {
		return huma.Error409Conflict("the run is being cancelled; try again once it has ended")
	}
	if run.Shard < store.SharedShards {
		return nil
	}
	owned, err := g.store.HasOwner(ctx, run.Shard)
	if !owned && err == nil {
		return huma.Error409Conflict("the run was made by a `sluice run` that has ended, so no scheduler has it")
	}
	return err
}

// completeRevision fills in its tasks and its version, and returns the definition that the run will have.
func (g *gateway) completeRevision(ctx context.Context, run *store.Snapshot, in *revising) (*workflow.Workflow, error) {
	target, err := g.targetAt(ctx, run.Version)
	if err == nil && in.latest && run.Kind != record.Alerting {
		target, err = g.target(ctx, run.Workflow)
		if err == nil && target.Version != run.Version {
			in.Version = target.Version
			in.Given = run.Given
			in.Params, err = g.paramsUnder(ctx, target, &run.Run)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, label := range in.names {
		id := record.ParseLabel(run.ID, label)
		if _, err := taskOf(target.Of(&run.Run), id.Task); err != nil {
			return nil, err
		}
		if id.Item != record.Whole && !slices.ContainsFunc(run.Tasks, func(t record.Task) bool { return t.Task == id.Task && id.Item < t.ItemCount }) {
			return nil, huma.Error404NotFound(fmt.Sprintf("task %s has no item %d", id.Task, id.Item))
		}
		in.Tasks = append(in.Tasks, id)
	}
	return target.Workflow, nil
}

// paramsUnder resolves what a run was given against another version's params and defaults.
func (g *gateway) paramsUnder(ctx context.Context, target launch.Target, run *record.Run) (record.Value, error) {
	document, err := g.artifacts.Unpack(ctx, run.Params)
	if err != nil {
		return record.Value{}, err
	}
	all, err := template.FromJSON(document)
	if err != nil {
		return record.Value{}, err
	}
	given := template.NewDict()
	for _, name := range run.Given {
		value, _ := all.(*template.Dict).Get(name)
		given.Set(name, value)
	}
	params, _, err := target.Params(ctx, g.artifacts, run.ID, given)
	return params, err
}

// summarise says what a revision did, for the audit log.
func summarise(done api.Revision, mark record.State) string {
	if mark != "" {
		return "as " + string(mark) + ": " + strings.Join(done.Marked, ", ")
	}
	return strings.Join(done.Cleared, ", ")
}

func labels(ids []record.TaskID) []string {
	all := make([]string, len(ids))
	for i, id := range ids {
		all[i] = id.Label()
	}
	return all
}

// askAndWait returns once a scheduler has acted on the requests, so that a read which follows shows that.
func (g *gateway) askAndWait(ctx context.Context, requests ...record.Request) error {
	ids, wakes, err := g.store.Ask(ctx, requests...)
	if err != nil {
		return err
	}
	g.bus.Wake(wakes)
	g.audit(ctx)
	waiting, cancel := context.WithTimeout(ctx, inboxPatience)
	defer cancel()
	for pause := time.Millisecond; retry.Sleep(waiting, pause); pause = min(2*pause, 100*time.Millisecond) {
		if unread, err := g.store.Unread(waiting, ids); !unread && err == nil {
			return nil
		}
	}
	return errors.Join(ctx.Err(), huma.Error503ServiceUnavailable("the request is stored, but no scheduler has taken it yet; it applies once one does"))
}
