package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A line is one workflow's runs, which start as max_active_runs allows. Each target of
// its alerts has a line of its own, so that a dead one holds up nothing else.
type line struct {
	key lineKey
	// limit comes from the definition of the newest run.
	limit  int
	active map[uuid.UUID]*run
	queued heap[*run]
	// regular counts the runs, active or queued, that are not of a backfill.
	regular int
	// inOrder counts those that are of a kind which can be shelved.
	inOrder int
	// dependents has, by name, the tasks that wait for the past.
	dependents waitingLists
}

type lineKey struct {
	workflow string
	// alert is the target's index plus one.
	alert int
}

// A turn is a queued run's place in its line.
type turn struct {
	// Where tasks depend on the past, the oldest date goes first. Otherwise backfills yield.
	// Nested runs go before all others, the deepest first.
	date    time.Time
	yields  int
	arrival int
	place   int
}

func (r *run) index() *int { return &r.turn.place }

func (r *run) before(other *run) bool {
	a, b := &r.turn, &other.turn
	return cmp.Or(a.yields-b.yields, a.date.Compare(b.date), a.arrival-b.arrival) < 0
}

// RunsOf counts a workflow's unfinished runs, backfills aside.
func (e *Engine) RunsOf(workflow string) int {
	key := lineKey{workflow: workflow}
	if l := e.lines[key]; l != nil {
		return l.regular + e.shelved[key]
	}
	return e.shelved[key]
}

// Pause keeps a workflow's runs and tasks from starting, or lets them again. What has started goes on.
func (e *Engine) Pause(now time.Time, workflow string, paused bool) {
	if paused {
		e.paused[workflow] = true
		return
	}
	l, was := e.lines[lineKey{workflow: workflow}], e.paused[workflow]
	delete(e.paused, workflow)
	if l == nil || !was {
		return
	}
	e.apply(now, func() {
		for _, r := range l.activeInOrder() {
			e.unpark(r)
		}
		e.unadmitted = append(e.unadmitted, l)
	})
}

func (e *Engine) isPaused(l *line) bool { return l.key.alert == 0 && e.paused[l.key.workflow] }

func (l *line) activeInOrder() []*run {
	return slices.SortedFunc(maps.Values(l.active), func(a, b *run) int { return a.turn.arrival - b.turn.arrival })
}

func keyOf(row *record.Run) lineKey {
	if row.Kind == record.Alerting {
		return lineKey{row.Workflow, row.Cause.Target + 1}
	}
	return lineKey{workflow: row.Workflow}
}

func (e *Engine) join(r *run) {
	key := keyOf(&r.Run)
	l := e.lines[key]
	if l == nil {
		l = &line{key: key, active: map[uuid.UUID]*run{}, dependents: waitingLists{}}
		e.lines[key] = l
	}
	e.arrivals++
	r.line = l
	r.turn = turn{arrival: e.arrivals}
	l.limit = int(r.workflow.MaxActiveRuns)
	switch {
	case r.isNested():
		r.turn.yields = -r.Cause.Depth
	case r.workflow.DependsOnPast():
		r.turn.date = r.LogicalDate
	case r.Kind == record.Backfill:
		r.turn.yields = 1
	}
	if r.Kind != record.Backfill {
		l.regular++
	}
	if r.canBeShelved() {
		l.inOrder++
	}
	if r.State == record.Running {
		l.active[r.ID] = r
	} else {
		l.queued.put(r)
	}
	e.unadmitted = append(e.unadmitted, l)
}

func (e *Engine) leave(r *run) {
	delete(e.runs, r.ID)
	delete(r.line.active, r.ID)
	r.line.queued.remove(r)
	if r.Kind != record.Backfill {
		r.line.regular--
	}
	if r.canBeShelved() {
		r.line.inOrder--
	}
	e.timers.remove(&r.timer)
	e.unadmitted = append(e.unadmitted, r.line)
}

func (e *Engine) admit(l *line) {
	for len(l.queued) > 0 && !e.isPaused(l) && (len(l.active) < l.limit || l.lendsPlace() || e.makeWay(l)) {
		r := l.queued[0]
		l.queued.remove(r)
		l.active[r.ID] = r
		e.begin(r)
	}
	if len(l.active)+len(l.queued) == 0 && e.lines[l.key] == l {
		delete(e.lines, l.key)
	}
}

// isNested reports whether a run of the same workflow waits for this one.
func (r *run) isNested() bool { return r.Lender() != uuid.Nil }

func (l *line) hasLender(r *run) bool { return r.isNested() && l.active[r.Lender()] != nil }

// lendsPlace reports whether the first in line is nested, and has room if the runs that
// wait for nested ones do not count. Otherwise those could hold all places for ever.
func (l *line) lendsPlace() bool {
	// One that was cleared after its parent ended has no lender, and must not hold up those that have.
	for first := l.queued[0]; first.turn.yields < 0 && !l.hasLender(first); first = l.queued[0] {
		l.queued.remove(first)
		first.turn.yields = 0
		l.queued.put(first)
	}
	if !l.hasLender(l.queued[0]) {
		return false
	}
	lender, lenders := l.queued[0].Lender(), map[uuid.UUID]bool{}
	for _, r := range l.active {
		if l.hasLender(r) {
			lenders[r.Lender()] = true
		}
	}
	// A first child takes its parent's own place, even if the limit has been lowered since that began.
	return !lenders[lender] || len(l.active)-len(lenders) < l.limit
}

// makeWay queues a run again if it only waits for the past, and an older one waits for its
// place. Otherwise the two could wait for each other for ever.
func (e *Engine) makeWay(l *line) bool {
	first := l.queued[0]
	if len(l.dependents.names()) == 0 {
		return false
	}
	for _, r := range slices.Backward(l.activeInOrder()) {
		if first.before(r) && r.onlyWaitsForThePast() {
			delete(l.active, r.ID)
			r.State = record.Queued
			l.queued.put(r)
			e.storeRun(r)
			return len(l.active) < l.limit || e.makeWay(l)
		}
	}
	return false
}

func (r *run) onlyWaitsForThePast() (waits bool) {
	for i := range r.nodes {
		switch n := &r.nodes[i]; {
		case n.Wait.For == record.ForPast:
			waits = true
		case n.fan != nil && n.fan.isHeld():
		case n.decided && !n.State.Ended():
			return false
		}
	}
	return waits
}
