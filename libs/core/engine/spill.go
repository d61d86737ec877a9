package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A SpilledQueue is the tail of a long queue: runs that are only in the database, and not in the engine.
type SpilledQueue struct {
	Workflow string
	// Number is what the runs have as their SpillQueue.
	Number int
	Runs   int
}

func (k queueKey) spillNumber() int { return k.alert + 1 }

// SpillAfter has each queue keep no more than that many waiting runs in memory, and spill the rest.
// The caller must then Unspill runs, as QueuesToRefill asks.
func (e *Engine) SpillAfter(runs int) { e.spillAfter = runs }

// RestoreSpilled tells a new engine of runs that an earlier one spilled.
func (e *Engine) RestoreSpilled(s SpilledQueue) {
	e.spilled[queueKey{s.Workflow, s.Number - 1}] = s.Runs
}

// canSpill is false for runs that do not start in order of arrival.
func (r *run) canSpill() bool {
	return r.Kind != record.Backfill && !r.workflow.DependsOnPast() && !r.isNested()
}

// enqueue stores a new run, and keeps it in memory unless its queue is long.
func (e *Engine) enqueue(row record.Run, w *workflow.Workflow) {
	r := &run{Run: row, workflow: w.Of(&row)}
	key := keyOf(&row)
	q := e.runQueues[key]
	if q != nil {
		q.limit = int(r.workflow.MaxActiveRuns)
		e.queuesToAdmit = append(e.queuesToAdmit, q)
	}
	isLong := e.spilled[key] > 0 || q != nil && q.spillable >= q.limit+e.spillAfter
	if e.spillAfter > 0 && r.canSpill() && isLong {
		r.SpillQueue = key.spillNumber()
		e.spilled[key]++
	} else {
		e.track(r)
	}
	e.markRunDirty(r)
}

// clearSpilled does nothing to a run that is not spilled.
func (e *Engine) clearSpilled(r *run) {
	if r.SpillQueue == 0 {
		return
	}
	key := keyOf(&r.Run)
	e.spilled[key]--
	if e.spilled[key] <= 0 {
		delete(e.spilled, key)
	}
	r.SpillQueue = 0
	e.markRunDirty(r)
}

// SpilledRuns counts the runs that are spilled.
func (e *Engine) SpilledRuns() (runs int) {
	for _, n := range e.spilled {
		runs += n
	}
	return runs
}

// Has reports whether a run is unfinished, and not spilled.
func (e *Engine) Has(id uuid.UUID) bool { return e.runs[id] != nil }

// QueuesToRefill lists the queues that have spilled runs and are running low, with how many runs each has room for.
func (e *Engine) QueuesToRefill() (wanted []SpilledQueue) {
	for key := range e.spilled {
		room := e.spillAfter
		if q := e.runQueues[key]; q != nil {
			room += q.limit - q.spillable
		}
		if room > e.spillAfter/2 {
			wanted = append(wanted, SpilledQueue{key.workflow, key.spillNumber(), room})
		}
	}
	slices.SortFunc(wanted, func(a, b SpilledQueue) int { return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), a.Number-b.Number) })
	return wanted
}

// Unspill takes a spilled run back. Its row must be up to date, as for ClearOrMark.
func (e *Engine) Unspill(now time.Time, row record.Run, w *workflow.Workflow) {
	e.apply(now, func() {
		if q := e.runQueues[keyOf(&row)]; q != nil {
			defer func(newest int) { q.limit = newest }(q.limit)
		}
		e.add(row, w)
	})
}

// MarkLate reports that a spilled run is late, and leaves it spilled. Its row must be up to date.
func (e *Engine) MarkLate(now time.Time, row record.Run, w *workflow.Workflow) {
	e.apply(now, func() { e.markLate(&run{Run: row, workflow: w.Of(&row)}) })
}
