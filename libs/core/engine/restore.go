package engine

import (
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A Stored run is a run's rows, with its definition. Items need no outputs.
type Stored struct {
	Run      record.Run
	Tasks    []record.Task
	Workflow *workflow.Workflow
	// Former is the definition that the rows were written under, where a revision moves the run
	// to another. Without it, every task counts as changed.
	Former *workflow.Workflow
}

// Restore takes over unfinished runs, oldest first, from where an earlier engine's last stored
// effects left them. It asks again for whatever that one may not have lived to send.
func (e *Engine) Restore(now time.Time, runs []Stored) {
	e.apply(now, func() {
		for _, stored := range runs {
			if r := e.add(stored.Run, stored.Workflow); r.State == record.Running || len(stored.Tasks) > 0 {
				e.restoreTasks(r, stored.Tasks, nil)
			}
		}
	})
}

// restoreTasks also stores the rows that changed lists. It passes over those of tasks that
// an earlier definition had.
func (e *Engine) restoreTasks(r *run, rows []record.Task, changed map[record.TaskID]bool) {
	e.workingOn = r
	r.build()
	e.awaitStops(r)
	for _, row := range rows {
		if n := r.node(row.Task); n != nil && row.Item == record.Whole {
			n.Task = row
			n.decided = row.State != record.Pending || row.Wait.For == record.ForPool || len(row.Pools) > 0
			if !row.Items.IsZero() {
				n.fan = newFan(&row)
			}
			if changed[row.TaskID] {
				e.store(&n.task)
			}
		}
	}
	for _, row := range rows {
		if n := r.node(row.Task); n != nil && n.fan != nil && row.Item != record.Whole {
			if t := e.restoreItem(n, row); changed[row.TaskID] {
				e.store(t)
			}
		}
	}
	// All ends are counted first, since nothing may be resumed that its rule no longer allows.
	for i := range r.nodes {
		if n := &r.nodes[i]; n.State.Ended() {
			e.propagate(n)
		}
	}
	for i := range r.nodes {
		switch n := &r.nodes[i]; {
		case n.State.Ended():
		case n.fan != nil:
			e.ask(&n.task, Reload)
			e.withdrawCommands(n.fan)
		case !n.decided:
			e.unsettled = append(e.unsettled, n)
		default:
			e.rearm(&n.task)
			e.resume(&n.task)
		}
	}
}

// withdrawCommands does not wait for the list, as the rest of resuming does: a worker could claim an item meanwhile.
func (e *Engine) withdrawCommands(f *fan) {
	for _, t := range f.inOrder() {
		if t.State == record.Queued && t.mayNotBegin() {
			e.retry(t)
		}
	}
}

// mayNotBegin reports whether a revision has taken away what once let the task begin.
func (t *task) mayNotBegin() bool { return t.node.isUndercut() || t.isAheadOfItsStage() }

// restoreItem leaves the rest to the answer to Reload, since an item's templates need the list.
func (e *Engine) restoreItem(n *node, row record.Task) *task {
	t := n.addItem(row)
	switch {
	case t.State.Ended():
		n.count(t)
	case t.State == record.Pending && t.Wait.For == "" && len(t.Pools) == 0:
		if n.fan.staging != nil {
			n.fan.released[t.Item] = false // its stage may not have begun
		} else {
			n.fan.due = append(n.fan.due, t)
		}
	case t.State != record.Waiting || t.Wait.For == record.ForChild:
		t.inWindow = true
		n.fan.window++
	}
	e.rearm(t)
	return t
}

func (e *Engine) rearm(t *task) {
	t.heard = e.now
	e.arm(t)
}

// canBeWithdrawn reports whether the task has asked for something that has had no effect yet.
func (t *task) canBeWithdrawn() bool {
	return t.State == record.Queued || t.State == record.Running && t.Worker == "" || t.Wait.For == record.ForPool || t.Wait.For == record.ForEvent
}

// resume asks again for what a restored task had asked for, unless it has moved on since.
func (e *Engine) resume(t *task) {
	switch {
	case t.job != nil || t.place.list != nil:
	case t.canBeWithdrawn() && t.mayNotBegin():
		e.retry(t)
	case t.State == record.Queued:
		e.dispatch(t)
	case t.Wait.For == record.ForEvent:
		t.enlist(e.listeners.of(t.Wait.Name))
		e.ask(t, Perform)
	case t.Wait.For == record.ForChild || t.State == record.Running && t.Worker == "":
		e.ask(t, Perform)
	case t.Wait.For == "" && t.State != record.Running && (t.Item == record.Whole || t.inWindow || t.Sensing):
		e.proceed(t)
	}
}
