package gateway

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const maxBackfill = 10_000

// backfill only creates and clears runs. The scheduler executes them like any others.
func (g *gateway) backfill(ctx context.Context, in *struct {
	WorkflowPath
	Body api.Backfilling
},
) (*reply[api.Backfill], error) {
	target, err := g.target(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if in.Body.Reapply && (in.Body.Reprocess == "" || in.Body.Reprocess == "none") {
		return nil, launch.Refuse("reapply is for runs that are run again, so it needs reprocess")
	}
	wanted, more, err := g.ticksToBackfill(ctx, target, &in.Body)
	if err != nil {
		return nil, err
	}
	runs, err := g.backfillRuns(ctx, target, wanted, &in.Body)
	if err != nil {
		return nil, err
	}
	ticks := make([]store.Tick, len(runs))
	for i := range runs {
		ticks[i] = store.TickOf(&runs[i])
	}
	existing, err := g.store.RunsAt(ctx, ticks)
	if err != nil {
		return nil, err
	}
	spent, err := g.store.SpentTicks(ctx, ticks)
	if err != nil {
		return nil, err
	}
	again := func(state record.State) bool {
		return state.Ended() && (in.Body.Reprocess == "completed" || in.Body.Reprocess == "failed" && state != record.Success)
	}
	writer := firstToWriteOnce(target.Workflow)
	var requests []record.Request
	done := api.Backfill{Runs: make([]api.BackfillRun, len(runs))}
	for i := range runs {
		run := &runs[i]
		old, exists := existing[ticks[i]]
		done.Runs[i] = api.BackfillRun{LogicalDate: api.NewTime(run.LogicalDate), DS: target.Day(run.LogicalDate), Action: "keep", ID: &old.ID}
		switch state, removed := spent[ticks[i]]; {
		case !exists && removed && !again(state):
			done.Runs[i].ID = nil
		case !exists && removed && writer != nil && !in.Body.Reapply:
			return nil, launch.Refuse("the run for %s has been removed, so a new one would not know what %s wrote; add --reapply to write again",
				done.Runs[i].DS, writer.Name)
		case !exists:
			done.Runs[i].Action, done.Runs[i].ID = "create", &run.ID
			if in.Body.DryRun {
				done.Runs[i].ID = nil
			}
			requests = append(requests, record.StartRequest(run))
		case again(old.State):
			if !in.Body.Reapply {
				if err := g.checkReprocess(ctx, old.Version, target.Workflow); err != nil {
					return nil, err
				}
			}
			done.Runs[i].Action = "rerun"
			revision := &record.Revision{Version: run.Version, Params: run.Params, Given: run.Given, Reapply: in.Body.Reapply}
			requests = append(requests, record.Request{Verb: record.Revise, To: old.Ref(), Revision: revision})
		}
	}
	done.Warnings, err = g.backfillWarnings(ctx, target, requests)
	if err != nil {
		return nil, err
	}
	if more {
		done.Warnings = append(done.Warnings, fmt.Sprintf("These are the oldest %d missed ticks, which is the limit of one backfill. Backfill again for more.", maxBackfill))
	}
	deedOf(ctx).Detail, deedOf(ctx).settled = "from "+in.Body.From+" to "+in.Body.To, in.Body.DryRun
	if in.Body.Missed {
		deedOf(ctx).Detail = texttable.Count(len(runs), "missed tick")
	}
	if in.Body.DryRun || len(requests) == 0 {
		return &reply[api.Backfill]{done}, nil
	}
	return &reply[api.Backfill]{done}, g.askAndWait(ctx, requests...)
}

// ticksToBackfill leaves out ticks that are not yet due: a run for one would take the scheduled run's place.
// more tells that there are further missed ones.
func (g *gateway) ticksToBackfill(ctx context.Context, target launch.Target, b *api.Backfilling) (ticks []schedule.Tick, more bool, _ error) {
	from, to, err := backfillRange(target, b)
	if err != nil {
		return nil, false, err
	}
	if b.Missed {
		return g.missedTicks(ctx, target.ID, from, to, maxBackfill)
	}
	deployed, err := g.store.Workflow(ctx, target.ID)
	if err != nil {
		return nil, false, g.orNoWorkflow(ctx, target.ID, err)
	}
	now := time.Now()
	timetable := target.Timetable().InStep(deployed.LastDue, deployed.ActiveSince)
	for tick := range timetable.Between(from, to) {
		if tick.Due.After(now) {
			break
		}
		ticks = append(ticks, tick)
		if len(ticks) > maxBackfill {
			return nil, false, launch.Refuse("the range has over %d ticks, which is the limit of one backfill", maxBackfill)
		}
	}
	if len(ticks) == 0 {
		return nil, false, launch.Refuse("%s has no past tick from %s to %s, within its start_date and end_date", target.ID, b.From, b.To)
	}
	return ticks, false, nil
}

func (g *gateway) backfillRuns(ctx context.Context, target launch.Target, ticks []schedule.Tick, b *api.Backfilling) (runs []record.Run, err error) {
	now := time.Now()
	for i, tick := range ticks {
		order := launch.ForTick(record.Backfill, tick, now)
		order.Cause.First = i == 0 && !b.Missed
		order.Params, err = launch.ParseParams(b.Params)
		if err != nil {
			return nil, err
		}
		run, err := target.NewRun(ctx, g.artifacts, order)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func backfillRange(target launch.Target, b *api.Backfilling) (from, to time.Time, err error) {
	if target.Timetable() == nil {
		return from, to, launch.Refuse("%s has no schedule, so it has no ticks to backfill; trigger it with a date", target.ID)
	}
	if b.Missed && b.From+b.To == "" {
		return time.Time{}, time.Now(), nil
	}
	if b.From == "" || b.To == "" {
		return from, to, launch.Refuse("give both from and to, or missed")
	}
	from, err = target.ParseDate(b.From)
	if err != nil {
		return from, to, launch.Refuse("from: %w", err)
	}
	to, err = target.ParseDate(b.To)
	if err != nil {
		return from, to, launch.Refuse("to: %w", err)
	}
	if zone, _ := target.Zone(); !strings.Contains(b.To, ":") {
		to = to.In(zone).AddDate(0, 0, 1).Add(-time.Microsecond)
	}
	if to.Before(from) {
		return from, to, launch.Refuse("to is before from")
	}
	return from, to, nil
}
