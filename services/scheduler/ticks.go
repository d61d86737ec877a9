package scheduler

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// ticksAtOnce bounds what one workflow's catching up adds to a turn.
const ticksAtOnce = 100

// fireTicks creates the runs that schedules have due. How far each has got is stored
// in the same transaction, so no tick is doubled, and none is passed over without a record.
func (s *scheduler) fireTicks(ctx context.Context, t *turn) error {
	c := s.catalog
	if c.nextTick.IsZero() || c.nextTick.After(t.now) {
		return nil
	}
	c.nextTick = time.Time{}
	var runs []record.Run
	var ticks []store.Tick
	for _, p := range c.planned {
		if !p.due.IsZero() && !p.due.After(t.now) {
			for _, tick := range p.takeDue(t) {
				run, err := p.newRun(ctx, s, tick, t.now)
				if err != nil {
					s.brokenRuns[keyOf(&run)] = err
				}
				runs = append(runs, run)
				ticks = append(ticks, store.TickOf(&run))
				if tick.Due.Before(p.ActiveSince) { // a pause may have left it listed as missed
					t.batch.Backfilled = append(t.batch.Backfilled, store.TickOf(&run))
				}
			}
		}
		if !p.due.IsZero() && (c.nextTick.IsZero() || p.due.Before(c.nextTick)) {
			c.nextTick = p.due
		}
	}
	if err := s.lookUpTicks(ctx, t, ticks); err != nil {
		return err
	}
	for _, gap := range t.batch.Gaps {
		s.alertMissed(ctx, t, gap)
	}
	for _, run := range runs {
		p := c.plans[run.Workflow]
		isFree := t.claimTick(&run)
		switch {
		case !isFree:
			p.due = t.now
			c.nextTick = t.now // a backfill has it, so its room is free for the next
		case s.brokenRuns[keyOf(&run)] != nil:
			p.shard.engine.Refuse(t.now, engine.Stored{Run: run, Workflow: p.Definition}, s.brokenRuns[keyOf(&run)])
		default:
			p.shard.engine.Start(t.now, run, p.Definition)
		}
	}
	return nil
}

// takeDue moves the plan past the ticks that are due and have room, and sets when to look at it again.
func (p *plan) takeDue(t *turn) (due []schedule.Tick) {
	reason := record.MissedInOutage
	if p.blocked {
		reason = record.MissedAtLimit
	}
	p.due = time.Time{}
	p.blocked = false
	timetable := p.Definition.Timetable()
	if timetable == nil || p.Paused {
		return nil
	}
	room := int(p.Definition.MaxActiveRuns) - p.shard.engine.RunsOf(p.ID)
	for {
		tick, coming := timetable.Next(timetable.Last(p.Progress), p.ActiveSince, t.now)
		switch {
		case !coming:
			return due
		case tick.Due.After(t.now) || len(due) == ticksAtOnce:
			p.due = tick.Due
			return due
		}
		p.noteMissed(t, tick, reason)
		if len(due) >= room {
			p.blocked = true
			// When the next tick comes due, this one is missed.
			if next, coming := timetable.Next(tick.Due, p.ActiveSince, t.now); coming && next.Due.After(t.now) {
				p.due = next.Due
			}
			return due
		}
		due = append(due, tick)
		p.advance(t, timetable.Advance(p.Progress, tick))
	}
}

// advance stores how far the schedule has got.
func (p *plan) advance(t *turn, progress schedule.Progress) {
	p.Progress = progress
	p.shard.touched = true
	if t.batch.Progress == nil {
		t.batch.Progress = map[string]schedule.Progress{}
	}
	t.batch.Progress[p.ID] = progress
}

func (p *plan) newRun(ctx context.Context, s *scheduler, tick schedule.Tick, now time.Time) (record.Run, error) {
	run, err := p.target().NewRun(ctx, s.artifacts, launch.ForTick(record.Scheduled, tick, now))
	// A tick from before the schedule was active is not late for being in the past.
	if late := time.Duration(p.Definition.LateAfter); late > 0 && !tick.Due.Before(p.ActiveSince) {
		run.LateAt = tick.Due.Add(late)
	}
	return run, err
}

// unblock looks again at a schedule that was waiting for one of the workflow's runs to end.
func (c *catalog) unblock(workflow string, now time.Time) {
	if p := c.plans[workflow]; p != nil && p.blocked {
		p.due = now
		c.nextTick = now
	}
}

// lookUpTicks notes which of the ticks have a run. Only a shard's owner adds its runs, so that stays true.
func (s *scheduler) lookUpTicks(ctx context.Context, t *turn, ticks []store.Tick) error {
	if len(ticks) == 0 {
		return nil
	}
	found, err := s.store.RunsAt(ctx, ticks)
	if t.ticksTaken == nil {
		t.ticksTaken = map[store.Tick]bool{}
	}
	for tick := range found {
		t.ticksTaken[tick] = true
	}
	return err
}

// claimTick reports whether a run may start. One that stands for a tick must have been looked up.
func (t *turn) claimTick(run *record.Run) bool {
	if !run.Kind.OnSchedule() {
		return true
	}
	free := !t.ticksTaken[store.TickOf(run)]
	t.ticksTaken[store.TickOf(run)] = true
	if free && run.Kind == record.Backfill {
		t.batch.Backfilled = append(t.batch.Backfilled, store.TickOf(run))
	}
	return free
}
