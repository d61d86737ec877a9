package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A runQueue is one workflow's unfinished runs, which start as max_active_runs allows. Each target of
// its alerts has a queue of its own, so that one which is unreachable holds up nothing else.
type runQueue struct {
	key queueKey
	// limit comes from the definition of the newest run.
	limit  int
	active map[uuid.UUID]*run
	queued heap[*run]
	// nonBackfills counts the runs, active or queued, that are not of a backfill.
	nonBackfills int
	// spillable counts those that are of a kind which can be spilled.
	spillable int
	// waitingForPast has, by name, the tasks that wait for the past.
	waitingForPast waitingLists
}

type queueKey struct {
	workflow string
	// alert is the target's index plus one.
	alert int
}

// A queuePosition is a queued run's place in its queue.
type queuePosition struct {
	// Runs start in order of rank, then date, then arrival. Nested runs have a rank below 0, the deepest lowest.
	// Where tasks depend on the past, date is the logical date. Elsewhere it is zero, and backfills have rank 1.
	date      time.Time
	rank      int
	arrival   int
	heapIndex int
}

func (r *run) index() *int { return &r.position.heapIndex }

func (r *run) before(other *run) bool {
	a, b := &r.position, &other.position
	return cmp.Or(a.rank-b.rank, a.date.Compare(b.date), a.arrival-b.arrival) < 0
}

// RunsOf counts a workflow's unfinished runs, backfills aside.
func (e *Engine) RunsOf(workflow string) int {
	key := queueKey{workflow: workflow}
	if q := e.runQueues[key]; q != nil {
		return q.nonBackfills + e.spilled[key]
	}
	return e.spilled[key]
}

// Pause keeps a workflow's runs and tasks from starting, or lets them again. What has started goes on.
func (e *Engine) Pause(now time.Time, workflow string, paused bool) {
	if paused {
		e.paused[workflow] = true
		return
	}
	q := e.runQueues[queueKey{workflow: workflow}]
	wasPaused := e.paused[workflow]
	delete(e.paused, workflow)
	if q == nil || !wasPaused {
		return
	}
	e.apply(now, func() {
		for _, r := range q.activeInOrder() {
			e.unpark(r)
		}
		e.queuesToAdmit = append(e.queuesToAdmit, q)
	})
}

func (e *Engine) isPaused(q *runQueue) bool { return q.key.alert == 0 && e.paused[q.key.workflow] }

func (q *runQueue) activeInOrder() []*run {
	return slices.SortedFunc(maps.Values(q.active), func(a, b *run) int { return a.position.arrival - b.position.arrival })
}

func keyOf(row *record.Run) queueKey {
	if row.Kind == record.Alerting {
		return queueKey{row.Workflow, row.Cause.Target + 1}
	}
	return queueKey{workflow: row.Workflow}
}

func (e *Engine) addToQueue(r *run) {
	key := keyOf(&r.Run)
	q := e.runQueues[key]
	if q == nil {
		q = &runQueue{key: key, active: map[uuid.UUID]*run{}, waitingForPast: waitingLists{}}
		e.runQueues[key] = q
	}
	e.sequence++
	r.queue = q
	r.position = queuePosition{arrival: e.sequence}
	q.limit = int(r.workflow.MaxActiveRuns)
	switch {
	case r.isNested():
		r.position.rank = -r.Cause.Depth
	case r.workflow.DependsOnPast():
		r.position.date = r.LogicalDate
	case r.Kind == record.Backfill:
		r.position.rank = 1
	}
	if r.Kind != record.Backfill {
		q.nonBackfills++
	}
	if r.canSpill() {
		q.spillable++
	}
	if r.State == record.Running {
		q.active[r.ID] = r
	} else {
		q.queued.put(r)
	}
	e.queuesToAdmit = append(e.queuesToAdmit, q)
}

func (e *Engine) removeFromQueue(r *run) {
	delete(e.runs, r.ID)
	delete(r.queue.active, r.ID)
	r.queue.queued.remove(r)
	if r.Kind != record.Backfill {
		r.queue.nonBackfills--
	}
	if r.canSpill() {
		r.queue.spillable--
	}
	e.timers.remove(&r.timer)
	e.queuesToAdmit = append(e.queuesToAdmit, r.queue)
}

func (e *Engine) admit(q *runQueue) {
	for len(q.queued) > 0 && !e.isPaused(q) {
		hasRoom := e.makeRoom(q)
		if !hasRoom {
			break
		}
		r := q.queued[0]
		q.queued.remove(r)
		q.active[r.ID] = r
		e.begin(r)
	}
	if len(q.active)+len(q.queued) == 0 && e.runQueues[q.key] == q {
		delete(e.runQueues, q.key)
	}
}

// makeRoom reports whether the first queued run may start. If the queue is full, it may reorder it, or preempt other runs.
func (e *Engine) makeRoom(q *runQueue) bool {
	if len(q.active) < q.limit {
		return true
	}
	q.demoteOrphans()
	if q.nestedRunHasRoom() {
		return true
	}
	for len(q.active) >= q.limit {
		preempted := e.preemptForOlderRun(q)
		if !preempted {
			return false
		}
	}
	return true
}

// isNested reports whether a run of the same workflow waits for this one.
func (r *run) isNested() bool { return r.WaitingAncestor() != uuid.Nil }

func (q *runQueue) hasWaitingAncestor(r *run) bool {
	return r.isNested() && q.active[r.WaitingAncestor()] != nil
}

// demoteOrphans takes the precedence from the first nested runs, if they were cleared after their parents had ended.
// They must not hold up those whose parents still wait.
func (q *runQueue) demoteOrphans() {
	for first := q.queued[0]; first.position.rank < 0 && !q.hasWaitingAncestor(first); first = q.queued[0] {
		q.queued.remove(first)
		first.position.rank = 0
		q.queued.put(first)
	}
}

// nestedRunHasRoom reports whether the first queued run is nested, and has room if the runs that
// wait for nested ones do not count. Otherwise those could fill max_active_runs for ever.
func (q *runQueue) nestedRunHasRoom() bool {
	if !q.hasWaitingAncestor(q.queued[0]) {
		return false
	}
	ancestor := q.queued[0].WaitingAncestor()
	ancestors := map[uuid.UUID]bool{}
	for _, r := range q.active {
		if q.hasWaitingAncestor(r) {
			ancestors[r.WaitingAncestor()] = true
		}
	}
	// A first child takes its parent's own place, even if the limit has been lowered since that began.
	return !ancestors[ancestor] || len(q.active)-len(ancestors) < q.limit
}

// preemptForOlderRun queues an active run again if it only waits for the past, and an older run is queued.
// Otherwise the two could wait for each other for ever. It reports whether it found one.
func (e *Engine) preemptForOlderRun(q *runQueue) bool {
	first := q.queued[0]
	if len(q.waitingForPast.names()) == 0 {
		return false
	}
	for _, r := range slices.Backward(q.activeInOrder()) {
		if first.before(r) && r.onlyWaitsForThePast() {
			delete(q.active, r.ID)
			r.State = record.Queued
			q.queued.put(r)
			e.markRunDirty(r)
			return true
		}
	}
	return false
}

func (r *run) onlyWaitsForThePast() (waits bool) {
	for i := range r.nodes {
		switch n := &r.nodes[i]; {
		case n.Wait.For == record.ForPast:
			waits = true
		case n.fanOut != nil && n.fanOut.isBlocked():
		case n.decided && !n.State.Ended():
			return false
		}
	}
	return waits
}
