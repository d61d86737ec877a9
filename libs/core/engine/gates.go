package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// proceed takes a task that is to run to the first gate that stops it, or else to its attempt.
// Whatever opens that gate calls proceed again.
func (e *Engine) proceed(t *task) {
	n, definition := t.node, t.node.definition
	whole := t.Item == record.Whole
	e.workingOn = n.run
	switch {
	case t.delaysCancel() && (n.run.State != record.Running || e.isPaused(n.run.line)):
		e.end(t, record.Cancelled)
	case !whole && n.fan.lost != "":
		e.unsettled = append(e.unsettled, n)
	case n.run.State != record.Running || e.isPaused(n.run.line) || !whole && n.fan.list == nil || n.run.isStopping(definition.Name):
		e.free(t, "")
		t.enlist(&n.run.parked)
		if e.isPaused(n.run.line) {
			e.awaitDeadline(t)
		}
	case t.isAheadOfItsStage():
		e.putBack(t)
	case n.isUndercut():
		e.holdForUpstream(t)
	case whole && definition.DependsOnPast && !t.Passed && !t.pastIsClear:
		t.enlist(n.run.line.dependents.of(definition.Name))
		e.ask(t, Past)
	case definition.If != nil && definition.If.PerItem != whole && !t.Passed:
		e.ask(t, Check)
	case t.isFan():
		e.ask(t, Expand)
	case t.picksConnections() && !t.ConnectionsKnown:
		e.ask(t, Connect)
	case e.missingPool(t) != "":
		e.hold(t, record.Wait{For: record.ForPool, Name: e.missingPool(t), Since: e.now})
		t.asksForSlots = true
	default:
		t.Passed = t.Passed || t.pastIsClear
		e.beginAttempt(t)
	}
}

// isUndercut reports whether a rule that once let the node run no longer does, because a task
// that it needs has been cleared or marked since.
func (n *node) isUndercut() bool { return !n.definition.Hidden() && n.decide() != record.Queued }

// holdForUpstream leaves a task or an item that has not started to its rule again.
func (e *Engine) holdForUpstream(t *task) {
	n := t.node
	e.free(t, "")
	if n.run.workflow.DependsOnPast() {
		e.unadmitted = append(e.unadmitted, n.run.line) // it may now make way
	}
	switch decision := n.decide(); {
	case t.Item == record.Whole:
		n.decided, e.unsettled = false, append(e.unsettled, n)
	case decision == record.Pending:
		t.enlist(&n.fan.held)
	default:
		e.end(t, decision)
		return
	}
	e.awaitDeadline(t)
}

// hold puts a task between attempts, or a sensor between checks.
func (e *Engine) hold(t *task, wait record.Wait) {
	if t.Sensing {
		e.move(t, record.Waiting, wait)
	} else {
		e.move(t, record.Pending, wait)
	}
	e.store(t)
}

func (e *Engine) unpark(r *run) {
	for _, t := range tasksOn(&r.parked) {
		t.unlist()
		e.proceed(t)
	}
}

// reconsiderPast asks again for the tasks of that name that wait for the run before theirs.
// An answer that is still on its way may be out of date, so this replaces it.
func (e *Engine) reconsiderPast(l *line, name string) {
	for _, t := range tasksOn(l.dependents[name]) {
		e.ask(t, Past)
	}
}

func (e *Engine) answerPast(t *task, answer Answer) {
	l := t.node.run.line
	t.pastIsClear = answer.Holds
	if answer.Holds {
		t.unlist()
		if t.Wait.For == record.ForPast {
			e.hold(t, record.Wait{})
		}
		e.proceed(t)
		return
	}
	if t.Wait.For != record.ForPast || t.Wait.Name != answer.Name {
		e.hold(t, record.Wait{For: record.ForPast, Name: answer.Name, Since: e.now})
		t.enlist(l.dependents.of(t.Task.Task))
	}
	e.unadmitted = append(e.unadmitted, l)
}

// Limit names the connections that have a max_connections. A task takes a slot of such a one's pool.
func (e *Engine) Limit(connections map[string]bool) { e.limited = connections }

// Route gives, by connection, the queue of those whose SQL tasks have an executor of their own.
func (e *Engine) Route(queues map[string]string) { e.queues = queues }

// picksConnections reports whether a template chooses one of the task's connections.
func (t *task) picksConnections() bool {
	definition := t.node.definition
	return definition.Uses.AnyConnection() && definition.Kind.Queue != "" && !definition.Hidden()
}

// connections lists those that the task is known to use.
func (t *task) connections() []string {
	definition := t.node.definition
	ids := slices.Concat(definition.Sources, t.Sources)
	if own := cmp.Or(t.Connection, definition.Connection); own != "" {
		ids = append(ids, own)
	}
	return ids
}

// missingPool returns the next pool in which the task needs slots. All tasks take theirs
// in the same order, so that no two wait for each other.
func (e *Engine) missingPool(t *task) string {
	definition := t.node.definition
	if definition.Pool != "" && !slices.Contains(t.Pools, definition.Pool) {
		return definition.Pool
	}
	if len(e.limited) == 0 {
		return ""
	}
	first := ""
	for _, id := range t.connections() {
		if !e.limited[id] {
			id = workflow.AsInEnvironment(id)
		}
		if pool := record.ConnectionPool(id); e.limited[id] && !slices.Contains(t.Pools, pool) && (first == "" || pool < first) {
			first = pool
		}
	}
	return first
}

func (t *task) slotRequest() record.SlotRequest {
	definition, r := t.node.definition, t.node.run
	request := record.SlotRequest{
		Slot:     record.Slot{TaskID: t.TaskID, Pool: t.Wait.Name, Ticket: t.Wait.Since},
		Workflow: r.Workflow, Shard: r.Shard, Size: 1, Priority: definition.Priority, LogicalDate: r.LogicalDate,
	}
	if request.Pool == definition.Pool {
		request.Size = int(definition.PoolSlots)
	}
	return request
}

// Grant gives a task the slots that it asked for. If it no longer waits for them, it has
// already given them back.
func (e *Engine) Grant(now time.Time, slot record.Slot) {
	t := e.find(slot.TaskID)
	if t == nil || t.Wait.For != record.ForPool || t.Wait.Name != slot.Pool || !t.Wait.Since.Equal(slot.Ticket) {
		return
	}
	e.apply(now, func() {
		t.Pools = append(slices.Clip(t.Pools), slot.Pool)
		t.Wait = record.Wait{}
		e.hold(t, record.Wait{})
		e.proceed(t)
	})
}

// free gives back the task's slots, but for those in the pool that it keeps.
func (e *Engine) free(t *task, keep string) {
	var kept []string
	for _, pool := range t.Pools {
		if pool == keep {
			kept = append(kept, pool)
		} else {
			e.freeSlot(t.TaskID, pool)
			e.store(t)
		}
	}
	t.Pools = kept
}

func (e *Engine) freeSlot(id record.TaskID, pool string) {
	e.pending.Freed = append(e.pending.Freed, record.Slot{TaskID: id, Pool: pool})
}

// letGo gives up the task's slots and, for an item, its place in the window.
func (e *Engine) letGo(t *task) {
	e.free(t, "")
	e.leaveWindow(t)
}
