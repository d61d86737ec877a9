package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A Shelf is the tail of a long line: queued runs that are stored, and not in the engine.
type Shelf struct {
	Workflow string
	// Number is what the runs have as their Shelf.
	Number int
	Runs   int
}

func (k lineKey) shelfNumber() int { return k.alert + 1 }

// KeepQueued has each line keep no more than depth runs that wait for room, and shelve the rest.
// The caller must then bring back what Wanted lists.
func (e *Engine) KeepQueued(depth int) { e.depth = depth }

// RestoreShelf tells a new engine of runs that an earlier one shelved.
func (e *Engine) RestoreShelf(s Shelf) { e.shelved[lineKey{s.Workflow, s.Number - 1}] = s.Runs }

// canBeShelved is false for runs that do not start in order of arrival.
func (r *run) canBeShelved() bool {
	return r.Kind != record.Backfill && !r.workflow.DependsOnPast() && !r.isNested()
}

// enqueue stores a new run, and keeps it unless its line is long.
func (e *Engine) enqueue(row record.Run, w *workflow.Workflow) {
	r := &run{Run: row, workflow: w.Of(&row)}
	key := keyOf(&row)
	l := e.lines[key]
	if l != nil {
		l.limit, e.unadmitted = int(r.workflow.MaxActiveRuns), append(e.unadmitted, l)
	}
	if e.depth > 0 && r.canBeShelved() && (e.shelved[key] > 0 || l != nil && l.inOrder >= l.limit+e.depth) {
		r.Shelf = key.shelfNumber()
		e.shelved[key]++
	} else {
		e.keep(r)
	}
	e.storeRun(r)
}

// takeOffShelf does nothing to a run that is on none.
func (e *Engine) takeOffShelf(r *run) {
	if r.Shelf == 0 {
		return
	}
	key := keyOf(&r.Run)
	e.shelved[key]--
	if e.shelved[key] <= 0 {
		delete(e.shelved, key)
	}
	r.Shelf = 0
	e.storeRun(r)
}

// Shelved counts the runs that are on shelves.
func (e *Engine) Shelved() (runs int) {
	for _, n := range e.shelved {
		runs += n
	}
	return runs
}

// Has reports whether a run is unfinished, and on no shelf.
func (e *Engine) Has(id uuid.UUID) bool { return e.runs[id] != nil }

// Wanted lists the shelves whose lines are running low, with how many runs each has room for.
func (e *Engine) Wanted() (wanted []Shelf) {
	for key := range e.shelved {
		room := e.depth
		if l := e.lines[key]; l != nil {
			room += l.limit - l.inOrder
		}
		if room > e.depth/2 {
			wanted = append(wanted, Shelf{key.workflow, key.shelfNumber(), room})
		}
	}
	slices.SortFunc(wanted, func(a, b Shelf) int { return cmp.Or(cmp.Compare(a.Workflow, b.Workflow), a.Number-b.Number) })
	return wanted
}

// Unshelve takes a shelved run back. Its row must be up to date, as for Revise.
func (e *Engine) Unshelve(now time.Time, row record.Run, w *workflow.Workflow) {
	e.apply(now, func() {
		if l := e.lines[keyOf(&row)]; l != nil {
			defer func(newest int) { l.limit = newest }(l.limit)
		}
		e.add(row, w)
	})
}

// TellLate tells that a shelved run is late, and leaves it there. Its row must be up to date.
func (e *Engine) TellLate(now time.Time, row record.Run, w *workflow.Workflow) {
	e.apply(now, func() { e.tellLate(&run{Run: row, workflow: w.Of(&row)}) })
}
