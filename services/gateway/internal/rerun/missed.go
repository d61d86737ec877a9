package rerun

import (
	"context"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// missedTicks returns the oldest missed ticks in a range that still have no run, and whether there are more than limit.
func (p *Planner) missedTicks(ctx context.Context, workflow string, from, to time.Time, limit int) (ticks []schedule.Tick, more bool, _ error) {
	const maxGaps = 1_000_000
	gaps, err := p.Runs.Gaps(ctx, workflow, maxGaps)
	if err != nil {
		return nil, false, err
	}
	var unchecked []schedule.Tick
	check := func() error {
		found, err := p.withoutRuns(ctx, workflow, unchecked)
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
func (p *Planner) withoutRuns(ctx context.Context, workflow string, ticks []schedule.Tick) ([]schedule.Tick, error) {
	keyOf := func(tick schedule.Tick) store.Tick {
		return store.Tick{Workflow: workflow, Micros: tick.Logical.UnixMicro()}
	}
	keys := make([]store.Tick, len(ticks))
	for i, tick := range ticks {
		keys[i] = keyOf(tick)
	}
	existing, err := p.Runs.RunsAt(ctx, keys)
	if err != nil {
		return nil, err
	}
	removedTicks, err := p.Runs.RemovedTicks(ctx, keys)
	return slices.DeleteFunc(ticks, func(tick schedule.Tick) bool {
		_, exists := existing[keyOf(tick)]
		_, removed := removedTicks[keyOf(tick)]
		return exists || removed
	}), err
}
