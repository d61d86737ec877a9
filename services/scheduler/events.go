package scheduler

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// maxEventTypes bounds what is remembered of events that publishers give ever new types.
const maxEventTypes = 10_000

// eventPositions has the numbers of the latest stored events.
type eventPositions struct {
	// head is the number of the last. byType has the last of each type that has come since base.
	base, head int64
	byType     map[string]int64
}

// last is at least the number of every stored event of the type.
func (p *eventPositions) last(eventType string) int64 { return max(p.base, p.byType[eventType]) }

func (s *scheduler) readEvents(ctx context.Context, it *iteration, head int64) error {
	p := &s.eventPositions
	switch {
	case p.byType != nil && head <= p.head:
		return nil
	case p.byType == nil || len(p.byType) > maxEventTypes:
		p.base = head
		p.byType = map[string]int64{}
	default:
		if err := s.store.LastOfEachType(ctx, p.head, head, p.byType); err != nil {
			return err
		}
	}
	p.head = head
	it.checkEventWaits = true
	it.checkEventTriggers = true
	return nil
}

// distributeEvents has the tasks that wait for events, and the workflows that start on them, look at new ones.
func (s *scheduler) distributeEvents(it *iteration) {
	if it.checkEventWaits {
		for _, sh := range s.shards {
			for _, eventType := range sh.engine.AwaitedEventTypes() {
				sh.engine.EventsStored(it.now, eventType, s.eventPositions.last(eventType))
				sh.hasInput = true
			}
		}
	}
	if it.checkEventTriggers {
		for _, a := range s.catalog.ordered {
			s.deliverEvents(a)
		}
	}
}

// deliverEvents has a workflow go through its new events, beside the loop. Each workflow keeps its own
// place in them, so one that is slow or broken holds up no other.
func (s *scheduler) deliverEvents(a *autoStart) {
	if a.delivering || len(a.StartsOn) == 0 {
		return
	}
	after := map[string]int64{}
	for eventType, before := range a.StartsOn {
		if seen := max(before, a.LastEvent); seen < s.eventPositions.last(eventType) {
			after[eventType] = seen
		}
	}
	if len(after) == 0 {
		return
	}
	a.delivering = true
	sh := a.shard
	target := a.target()
	head := s.eventPositions.head
	s.runInBackground(a.ID, func() {
		var reached int64
		err := retry.UntilSuccess(sh.ctx, s.log, "start "+target.ID+" on events", func() (err error) {
			reached, err = s.deliverPage(sh.ctx, target, after, head)
			return err
		})
		s.post(sh, func(*iteration) {
			a.delivering = false
			a.LastEvent = max(a.LastEvent, reached)
			if err == nil && s.catalog.autoStarts[a.ID] == a {
				s.deliverEvents(a)
			}
		})
	})
}

// deliverPage handles one page of events, and returns how far that reached. It needs no fence,
// since an event starts a workflow once however often it is delivered.
func (s *scheduler) deliverPage(ctx context.Context, target launch.Target, after map[string]int64, head int64) (reached int64, err error) {
	page, err := s.evaluator.Records.Events(ctx, after, head)
	if err != nil || len(page) == 0 {
		return head, err
	}
	intake := store.Intake{Workflow: target.ID, LastEvent: head}
	if len(page) == store.EventPage {
		intake.LastEvent = page[len(page)-1].Seq
	}
	for _, event := range page {
		if err := s.evaluator.Deliver(ctx, target, event, &intake); err != nil {
			return 0, err
		}
	}
	wakes, err := s.store.SaveIntake(ctx, &intake)
	if err != nil {
		return 0, err
	}
	s.broker.Wake(wakes)
	for _, dead := range intake.DeadLetters {
		s.log.Warn("an event went to the dead letters", "workflow", dead.Workflow, "event", dead.EventID, "reason", dead.Reason)
	}
	return intake.LastEvent, nil
}

// onUpdates only saves time, as a wake-up does. A loop that is behind has maintenance coming in any case.
func (s *scheduler) onUpdates(*struct{}, string) {
	s.tryPost(func(it *iteration) { it.checkUpdates = true })
}
