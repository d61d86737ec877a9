package scheduler

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func newCalmWorld() *world {
	w := newWorld(1, noBug, nil)
	w.faults = 0
	w.stormy = false
	w.db.unchecked = true
	return w
}

func (w *world) startScheduler() {
	n := w.startNode(record.Format)
	w.nodes = append(w.nodes, n)
	w.runFor(10 * time.Second)
}

func (w *world) stopSchedulers() {
	for _, n := range w.nodes {
		n.kill()
	}
	w.nodes = nil
}

// landAll stores an event of each kind, first one at a time and then together, and returns how many events were read for that.
func (w *world) landAll(kinds int) (read int) {
	before := w.db.eventsRead
	for kind := range kinds {
		w.land(fmt.Sprint(kind))
		if kind < 10 || kind == kinds-1 {
			w.net.notifySchedulers(nil)
			w.runFor(time.Second)
		}
	}
	w.runFor(time.Minute)
	return w.db.eventsRead - before
}

func TestAnEventIsReadOnlyForTheWorkflowsThatItMayStart(t *testing.T) {
	const workflows, kinds = 50, 500
	w := newCalmWorld()
	defer w.stopSchedulers()
	for i := range workflows {
		w.deploy(fmt.Sprint("listener", i), fmt.Sprintf("on: [{event: landed, where: 'event.data.kind in [%d, %d]'}]\ntasks: {a: {type: noop}}", i, kinds-1-i))
	}
	w.startScheduler()
	if read := w.landAll(kinds); read != kinds+2*workflows || len(w.db.runs) != 2*workflows {
		t.Errorf("%d events were read, and %d runs started", read, len(w.db.runs))
	}

	before := w.db.eventsRead
	w.stopSchedulers()
	w.startScheduler()
	if read := w.db.eventsRead - before; read > 0 {
		t.Errorf("the next scheduler reads %d events again", read)
	}
}

func TestAnEventIsReadOnlyForTheTasksThatMayWaitForIt(t *testing.T) {
	const runs = 100
	w := newCalmWorld()
	defer w.stopSchedulers()
	w.deploy("waiter", "max_active_runs: 1000\nparams: {kind: {type: integer}}\ntasks: {a: {type: wait, event: landed, where: event.data.kind == params.kind}}")
	w.startScheduler()
	for i := range runs {
		w.submit("waiter", launch.Options{Kind: record.Manual, Params: must(launch.ParseParams(fmt.Appendf(nil, `{"kind":%d}`, 1000+i)))})
	}
	w.runFor(10 * time.Second)
	if read := w.landAll(1000); read != 1000 {
		t.Errorf("%d events were read", read)
	}
	for i := range runs {
		w.land(fmt.Sprint(1000+i, []string{"", ".0"}[i/(runs-1)]))
	}
	w.runFor(10 * time.Second)
	for _, run := range w.db.runs {
		if run.State != record.Success {
			t.Fatalf("a run is %s", run.State)
		}
	}
}

func TestARunWaitsForAnyEventAfterTheOneThatStartedIt(t *testing.T) {
	w := newCalmWorld()
	defer w.stopSchedulers()
	w.deploy("pairs", "on: [{event: landed, where: event.data.kind == 0}]\ntasks: {a: {type: wait, event: landed}}")
	for _, kind := range []string{"1", "0", "3", "0"} {
		w.land(kind)
	}
	w.runFor(time.Minute)
	w.startScheduler()
	var taken []string
	for _, run := range w.db.runs {
		for _, task := range run.Tasks {
			taken = append(taken, fmt.Sprintf("%s %s", task.State, task.Output.JSON))
		}
	}
	slices.Sort(taken)
	if want := []string{"success " + string(landedEvent("3")), "waiting "}; !slices.Equal(taken, want) {
		t.Errorf("the tasks are %q", taken)
	}
}

func TestARunWakesOnlyTheTasksThatWaitForItsDay(t *testing.T) {
	const days = 100
	w := newCalmWorld()
	defer w.stopSchedulers()
	w.deploy("ledger", "timezone: Pacific/Auckland\ntasks: {a: {type: noop}}")
	w.deploy("close", "timezone: America/Los_Angeles\nmax_active_runs: 1000\ntasks: {a: {type: wait, workflow: ledger}}")
	w.startScheduler()
	submit := func(id string, day int) {
		w.submit(id, launch.Options{Kind: record.Manual, Date: time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)})
	}
	for day := range days {
		submit("close", day)
	}
	w.runFor(10 * time.Second)
	before := w.db.runSearches
	for day := range days {
		submit("ledger", day)
		w.runFor(3 * time.Second)
	}
	// A run wakes the tasks of three days, and each of those searches twice.
	if searches := w.db.runSearches - before; searches > 3*2*days {
		t.Errorf("%d searches for a run", searches)
	}
	for _, run := range w.db.runs {
		if run.State != record.Success {
			t.Fatalf("the run of %s for %s is %s", run.Workflow, run.LogicalDate, run.State)
		}
	}
}

func TestAWorkflowThatAllEventsStartMissesNone(t *testing.T) {
	const events = 2*store.EventPage + 1
	w := newCalmWorld()
	defer w.stopSchedulers()
	w.deploy("eager", "on: [{event: landed, where: event.data.kind == 0}, {event: landed, where: event.data.kind == 1}]\ntasks: {a: {type: noop}}")
	w.startScheduler()
	for i := range events {
		w.land(fmt.Sprint(i % 3 / 2))
	}
	w.runFor(time.Minute)
	if len(w.db.runs) != events {
		t.Errorf("%d runs have started", len(w.db.runs))
	}
}
