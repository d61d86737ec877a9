package scenario

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// runID is fixed, because the jitter of retries follows from it.
var runID = uuid.MustParse("00000000-0000-7000-8000-000000000001")

// createRun makes the run, and sets the clock to its start. It returns nil if the scenario's event, file or tables start none.
func (s *simulation) createRun(ctx context.Context, id string) (*record.Run, error) {
	target, err := s.find(ctx, id)
	if err != nil {
		return nil, err
	}
	written := cmp.Or(s.scenario.Date, DefaultDate)
	date, err := target.ParseDate(written)
	if err != nil {
		return nil, launch.Refuse("date: %w", err)
	}
	s.start = date
	s.now = date
	if s.scenario.Event != nil {
		event := s.scenario.Event.stored(1, s.now)
		s.records.events = append(s.records.events, event)
		return s.deliver(ctx, target, event)
	}
	if s.scenario.File != nil {
		event, err := s.scenario.File.event(target.Workflow, s.now)
		if event == nil || err != nil {
			return nil, err
		}
		return s.deliver(ctx, target, *event)
	}
	if s.scenario.Tables != nil {
		return s.startOnTables(ctx, target)
	}
	order := launch.Options{Now: date, Logical: date}
	if tick, ok := tickOn(target, date, !strings.Contains(written, ":")); ok {
		order = launch.ForTick(record.Scheduled, tick, tick.Due)
		s.start = tick.Due
		s.now = tick.Due
	}
	order.ID = runID
	if s.scenario.Params != nil {
		order.Params = s.scenario.Params
	}
	run, err := target.NewRun(ctx, s.evaluator.Artifacts, order)
	return &run, err
}

// tickOn returns the schedule's tick at that time or, for a whole day, its first on that day.
func tickOn(target launch.Target, date time.Time, wholeDay bool) (schedule.Tick, bool) {
	zone, err := target.Zone()
	if target.Timetable() == nil || err != nil {
		return schedule.Tick{}, false
	}
	last := date
	if wholeDay {
		last = date.In(zone).AddDate(0, 0, 1).Add(-time.Microsecond)
	}
	for tick := range target.Timetable().Between(date, last) {
		return tick, true
	}
	return schedule.Tick{}, false
}

func (s *simulation) deliver(ctx context.Context, target launch.Target, event store.Event) (*record.Run, error) {
	var intake store.Intake
	if err := s.evaluator.Deliver(ctx, target, event, &intake); err != nil {
		return nil, err
	}
	for _, dead := range intake.DeadLetters {
		s.outcome.Error = "the event went to the dead letters: " + dead.Reason
	}
	if len(intake.Runs) == 0 {
		return nil, nil
	}
	run := &intake.Runs[0].Run
	run.ID = runID
	run.CreatedAt = s.now
	return run, nil
}

// stored is the event as the gateway would keep it.
func (e *Event) stored(seq int, now time.Time) store.Event {
	whole := template.NewDict()
	whole.Set("specversion", "1.0")
	whole.Set("id", "event-"+strconv.Itoa(seq))
	whole.Set("source", "/scenario")
	whole.Set("type", e.Type)
	whole.Set("time", now.UTC().Format(time.RFC3339))
	overlay(whole, e.Attributes)
	document, _ := template.ToJSON(whole) // it holds only what YAML can
	id, _ := whole.Get("id")
	event := store.Event{Seq: int64(seq), Type: e.Type, ReceivedAt: now, Document: document}
	event.ID, _ = template.Str(id)
	return event
}

// overlay sets in base all that over has, which may be nil.
func overlay(base, over *template.Dict) {
	if over == nil {
		return
	}
	for _, key := range over.Keys() {
		value, _ := over.Get(key)
		base.Set(key, value)
	}
}
