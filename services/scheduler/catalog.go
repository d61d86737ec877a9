package scheduler

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// unread is the edition of a catalog that has to be read whole.
const unread = -1

// A catalog is the scheduler's copy of what is deployed.
type catalog struct {
	edition int64
	// listens has each workflow's event types, and listened counts the workflows by type.
	listens  map[string][]string
	listened map[string]int
	// plans has the workflows in the scheduler's shards that start by themselves.
	plans map[string]*plan
	// planned has the same, in an order that does not change from one turn to the next.
	planned []*plan
	// nextTick is when any plan next has to be looked at, if one has.
	nextTick time.Time
}

// A plan is a workflow that has a schedule, or starts on events.
type plan struct {
	store.CatalogEntry
	shard *shard
	// due is when its next tick is. It is zero if none is coming, or none can run just now.
	due time.Time
	// blocked tells that a tick waits for one of the workflow's runs to end.
	blocked bool
	// afterGap is the logical date that follows its latest missed ticks, and alertedAt when such were last alerted of.
	afterGap, alertedAt time.Time
	// feeding tells that its events are being looked at, beside the loop.
	feeding bool
}

func (p *plan) target() launch.Target {
	return launch.Target{Workflow: p.Definition, Version: p.Version, Shard: p.shard.Shard}
}

func (s *scheduler) newCatalog() *catalog {
	c := &catalog{edition: unread, listens: map[string][]string{}, listened: map[string]int{}, plans: map[string]*plan{}}
	for _, w := range s.Local {
		c.listen(w.ID, w.Listens())
	}
	return c
}

func (c *catalog) listen(workflow string, types []string) {
	for _, old := range c.listens[workflow] {
		c.listened[old]--
		if c.listened[old] == 0 {
			delete(c.listened, old)
		}
	}
	c.listens[workflow] = types
	if len(types) == 0 {
		delete(c.listens, workflow)
	}
	for _, added := range types {
		c.listened[added]++
	}
}

func (c *catalog) drop(gone func(*plan) bool) {
	c.planned = slices.DeleteFunc(c.planned, func(p *plan) bool {
		if !gone(p) {
			return false
		}
		delete(c.plans, p.ID)
		return true
	})
}

// readCatalog brings the copy up to an edition. A `sluice run` takes only the limits from it.
func (s *scheduler) readCatalog(ctx context.Context, t *turn, edition int64) error {
	if s.catalog.edition == edition {
		return nil
	}
	since := s.catalog.edition
	if s.lease.Private != 0 {
		since = math.MaxInt64
	}
	entries, limited, err := s.store.Catalog(ctx, since, s.held())
	if err != nil {
		return err
	}
	queues, err := s.store.ConnectionQueues(ctx)
	if err != nil {
		return err
	}
	for _, sh := range s.shards {
		sh.engine.Limit(limited)
		sh.engine.Route(queues)
	}
	for _, entry := range entries {
		s.catalog.listen(entry.ID, entry.Listens)
		if sh := s.shard(store.ShardOf(entry.ID)); sh != nil {
			sh.engine.Pause(t.now, entry.ID, entry.Paused && !entry.Removed)
			sh.touched = true
			s.replan(t, sh, entry)
		}
	}
	s.catalog.edition = edition
	return nil
}

func (s *scheduler) replan(t *turn, sh *shard, entry store.CatalogEntry) {
	if entry.Err != nil {
		s.log.Error("cannot start a workflow's runs", "workflow", entry.ID, "error", entry.Err)
	}
	if entry.Definition == nil {
		if gone := s.catalog.plans[entry.ID]; gone != nil {
			s.catalog.drop(func(p *plan) bool { return p == gone })
		}
		return
	}
	p := s.catalog.plans[entry.ID]
	if p == nil {
		p = &plan{shard: sh}
		s.catalog.plans[entry.ID] = p
		s.catalog.planned = append(s.catalog.planned, p)
	}
	p.noteAbandoned(t, entry)
	entry.LastEvent = max(entry.LastEvent, p.LastEvent)
	p.CatalogEntry = entry
	p.due = t.now
	s.catalog.nextTick = t.now
	t.feed = true
}
