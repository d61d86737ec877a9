package scheduler

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// missedAlertInterval is how often a workflow that goes on missing every tick is alerted of.
const missedAlertInterval = time.Hour

// noteMissed stores the ticks that were passed over to get to tick, with the progress past them.
func (p *plan) noteMissed(t *turn, tick schedule.Tick, reason record.MissReason) {
	gap, progress, missed := p.Definition.Timetable().PassedOver(p.Progress, p.ActiveSince, tick)
	if !missed {
		return
	}
	t.batch.Gaps = append(t.batch.Gaps, store.Gap{Workflow: p.ID, Gap: gap, Reason: reason})
	p.advance(t, progress)
}

// noteAbandoned stores as missed the tick that waits for room, if a pause or a new schedule ends its wait.
// The progress stays, since `catchup: latest` still runs that tick if the workflow is resumed before the next.
func (p *plan) noteAbandoned(t *turn, changed store.CatalogEntry) {
	goesOn := !changed.Paused && changed.ActiveSince.Equal(p.ActiveSince)
	if !p.blocked || goesOn {
		return
	}
	p.blocked = false
	timetable := p.Definition.Timetable()
	waiting, _ := timetable.Next(timetable.Last(p.Progress), p.ActiveSince, t.now)
	next, coming := timetable.Next(waiting.Due, p.ActiveSince, t.now)
	if !coming {
		return
	}
	gap, _, missed := timetable.PassedOver(p.Progress, p.ActiveSince, next)
	if missed {
		t.batch.Gaps = append(t.batch.Gaps, store.Gap{Workflow: p.ID, Gap: gap, Reason: record.MissedAtLimit})
		p.shard.touched = true
	}
}

// alertMissed starts a run for each of the workflow's `missed` alerts, in the transaction that stores the gap.
func (s *scheduler) alertMissed(ctx context.Context, t *turn, gap store.Gap) {
	p := s.catalog.plans[gap.Workflow]
	continuesGap := gap.First.Equal(p.afterGap)
	p.afterGap = gap.Next
	if continuesGap && t.now.Sub(p.alertedAt) < missedAlertInterval {
		return
	}
	p.alertedAt = t.now
	missed := &record.Missed{First: gap.First, Last: gap.Last, Ticks: gap.Ticks, Reason: gap.Reason}
	facts, _ := json.Marshal(record.Alert{On: record.OnMissed, Workflow: p.ID, LogicalDate: gap.First, Time: t.now, Missed: missed}) // its times are of ticks
	for i, alert := range p.Definition.Alerts {
		if alert.On != record.OnMissed {
			continue
		}
		order := launch.Order{Kind: record.Alerting, Now: t.now, Logical: gap.First, Cause: record.Cause{Event: record.Value{JSON: facts}, Target: i}}
		run, err := p.target().NewRun(ctx, s.artifacts, order)
		if err != nil {
			s.log.Error("cannot alert of missed ticks", "workflow", p.ID, "error", err)
			continue
		}
		p.shard.engine.Start(t.now, run, p.Definition)
	}
}

// reportMissed logs and counts gaps that have been stored.
func (s *scheduler) reportMissed(gaps []store.Gap) {
	for _, gap := range gaps {
		missedTicks.WithLabelValues(string(gap.Reason)).Add(float64(gap.Ticks))
		s.log.Warn("ticks were missed", "workflow", gap.Workflow, "ticks", gap.Ticks, "first", gap.First, "last", gap.Last, "reason", gap.Reason)
	}
}
