package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func (g *gateway) listMissed(ctx context.Context, in *WorkflowPath) (*reply[api.MissedList], error) {
	if _, err := g.store.Workflow(ctx, in.ID); err != nil {
		return nil, g.orNoWorkflow(ctx, in.ID, err)
	}
	counts, err := g.store.MissedTicks(ctx, []string{in.ID})
	if err != nil {
		return nil, err
	}
	gaps, err := g.store.Gaps(ctx, in.ID, api.MaxMissed)
	missed := describeAll(gaps, func(gap store.Gap) record.Missed {
		return record.Missed{First: gap.First.UTC(), Last: gap.Last.UTC(), Ticks: gap.WithoutRun, Reason: gap.Reason}
	})
	return &reply[api.MissedList]{api.MissedList{Ticks: counts[in.ID], Missed: missed}}, err
}

// addMissed gives each workflow its count of missed ticks.
func (g *gateway) addMissed(ctx context.Context, workflows []api.Workflow) error {
	counts, err := g.store.MissedTicks(ctx, describeAll(workflows, func(w api.Workflow) string { return w.ID }))
	for i := range workflows {
		workflows[i].MissedTicks = int(counts[workflows[i].ID])
	}
	return err
}

// missedTicks returns the oldest missed ticks in a range that still have no run, and whether there are more than limit.
func (g *gateway) missedTicks(ctx context.Context, workflow string, from, to time.Time, limit int) (ticks []schedule.Tick, more bool, _ error) {
	const maxGaps = 1_000_000
	gaps, err := g.store.Gaps(ctx, workflow, maxGaps)
	if err != nil {
		return nil, false, err
	}
	var unchecked []schedule.Tick
	check := func() error {
		found, err := g.withoutRuns(ctx, workflow, unchecked)
		ticks = append(ticks, found...)
		unchecked = nil
		return err
	}
	for _, gap := range gaps {
		all, err := gap.All()
		if err != nil {
			return nil, false, err
		}
		for tick := range all {
			if tick.Logical.Before(from) || tick.Logical.After(to) {
				continue
			}
			unchecked = append(unchecked, tick)
			if len(unchecked) <= limit {
				continue
			}
			if err := check(); err != nil {
				return nil, false, err
			}
			if len(ticks) > limit {
				return ticks[:limit], true, nil
			}
		}
	}
	err = check()
	return ticks[:min(len(ticks), limit)], len(ticks) > limit, err
}

// withoutRuns keeps the ticks that have never had a run.
func (g *gateway) withoutRuns(ctx context.Context, workflow string, ticks []schedule.Tick) ([]schedule.Tick, error) {
	keyOf := func(tick schedule.Tick) store.Tick {
		return store.Tick{Workflow: workflow, Micros: tick.Logical.UnixMicro()}
	}
	keys := describeAll(ticks, keyOf)
	existing, err := g.store.RunsAt(ctx, keys)
	if err != nil {
		return nil, err
	}
	spent, err := g.store.SpentTicks(ctx, keys)
	return slices.DeleteFunc(ticks, func(tick schedule.Tick) bool {
		_, exists := existing[keyOf(tick)]
		_, removed := spent[keyOf(tick)]
		return exists || removed
	}), err
}
