package scheduler

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// maxEventTypes bounds what is remembered of events that publishers give ever new types.
const maxEventTypes = 10_000

// heard is what the scheduler knows of the stored events.
type heard struct {
	// head is the number of the last. byType has the last of each type that has come since base.
	base, head int64
	byType     map[string]int64
}

// last is a number that no stored event of the type is past.
func (h *heard) last(eventType string) int64 { return max(h.base, h.byType[eventType]) }

func (s *scheduler) readEvents(ctx context.Context, t *turn, head int64) error {
	h := &s.heard
	switch {
	case h.byType != nil && head <= h.head:
		return nil
	case h.byType == nil || len(h.byType) > maxEventTypes:
		h.base = head
		h.byType = map[string]int64{}
	default:
		if err := s.store.LastOfEachType(ctx, h.head, head, h.byType); err != nil {
			return err
		}
	}
	h.head = head
	t.hear = true
	t.feed = true
	return nil
}

// spreadEvents has the tasks that wait for events, and the workflows that start on them, look at new ones.
func (s *scheduler) spreadEvents(t *turn) {
	for _, sh := range s.shards {
		if !t.hear {
			break
		}
		for _, eventType := range sh.engine.Listening() {
			sh.engine.Hear(t.now, eventType, s.heard.last(eventType))
			sh.touched = true
		}
	}
	if t.feed {
		for _, p := range s.catalog.planned {
			s.feed(p)
		}
	}
}

// feed has a workflow go through its new events, beside the loop. Each workflow keeps its own
// place in them, so one that is slow or broken holds up no other.
func (s *scheduler) feed(p *plan) {
	if p.feeding || len(p.StartsOn) == 0 {
		return
	}
	after := map[string]int64{}
	for eventType, before := range p.StartsOn {
		if seen := max(before, p.LastEvent); seen < s.heard.last(eventType) {
			after[eventType] = seen
		}
	}
	if len(after) == 0 {
		return
	}
	p.feeding = true
	sh := p.shard
	target := p.target()
	head := s.heard.head
	s.beside(p.ID, func() {
		var reached int64
		err := retry.UntilSuccess(sh.ctx, s.log, "start "+target.ID+" on events", func() (err error) {
			reached, err = s.deliver(sh.ctx, target, after, head)
			return err
		})
		s.post(sh, func(*turn) {
			p.feeding, p.LastEvent = false, max(p.LastEvent, reached)
			if err == nil && s.catalog.plans[p.ID] == p {
				s.feed(p)
			}
		})
	})
}

// deliver handles one page of events, and returns how far that reached. It needs no fence,
// since an event starts a workflow once however often it is delivered.
func (s *scheduler) deliver(ctx context.Context, target launch.Target, after map[string]int64, head int64) (reached int64, err error) {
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

// hearNews only saves time, as wakes do. A loop that is behind has chores coming in any case.
func (s *scheduler) hearNews(*struct{}, string) { s.hint(func(t *turn) { t.news = true }) }
