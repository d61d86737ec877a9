package engine

import (
	"container/list"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A fan is the items of a task, from its for_each or its stages. They are released in a window of max_parallel,
// and forgotten when they end, so a long list costs little more than its own size.
type fan struct {
	// unconfirmed names an item that was cancelled with its outcome unknown, and gives its error.
	unconfirmed string

	// list is nil between a Restore and the answer to its Reload.
	list *record.List
	// lost is the task's error if that answer was that the list is gone.
	lost   string
	stored []StoredValue
	// released marks the items that have been let in, and next is the first that may not have.
	released []bool
	next     int
	// live holds the released items that have not ended, of which window are under way
	// and due wait for room to be.
	live   map[int]*task
	window int
	due    []*task
	ended  tally
	// held has the items that wait for a task which has been cleared since the list was made.
	held list.List
	// lacksOutput tells that an item was marked as a success and has no output.
	lacksOutput bool
	staging     *staging
}

func newFan(whole *record.Task) *fan {
	return &fan{released: make([]bool, whole.ItemCount), live: map[int]*task{}, staging: newStaging(whole.Stages)}
}

// isHeld reports whether no item can go on until a cleared task has ended.
func (f *fan) isHeld() bool {
	return f.held.Len() > 0 && (f.held.Len()+len(f.due) == len(f.live) || f.staging != nil && f.held.Len() == f.window)
}

func (e *Engine) expand(n *node, list *record.List, stored record.Value, common []StoredValue) {
	n.Attempt++
	n.FormerList = nil
	n.Items, n.ItemCount, n.QueuedAt, n.StartedAt = stored, len(list.Items), e.now, e.now
	e.move(&n.task, record.Running, record.Wait{})
	n.fan = newFan(&n.Task)
	n.fan.list = list
	n.fan.stored = common
	e.release(n)
}

func (e *Engine) reload(n *node, list *record.List) {
	n.fan.list = list
	for _, t := range n.fan.inOrder() {
		e.resume(t)
	}
	e.unpark(n.run)
	e.release(n)
}

// release fills the window, and ends the node once all its items have.
func (e *Engine) release(n *node) {
	f := n.fan
	if n.run.Cancelling {
		if len(f.live) == 0 {
			f.ended.cancelled += n.ItemCount - f.ended.total()
			e.endFan(n)
		}
		return
	}
	if f.lost != "" {
		e.endWithoutList(n)
		return
	}
	if n.job != nil {
		return
	}
	if f.held.Len() > 0 && n.decide() != record.Pending {
		for _, t := range tasksOn(&f.held) {
			t.unlist()
			e.proceed(t)
		}
	}
	if f.staging != nil && f.staging.isBroken() {
		e.abandonStages(n)
	}
	for f.window < int(n.definition.MaxParallel) {
		t := n.nextItem()
		if t == nil {
			break
		}
		t.inWindow = true
		f.window++
		e.proceed(t)
	}
	switch {
	case f.ended.total() < n.ItemCount:
	case n.ItemCount == 0:
		n.Output = record.Value{JSON: []byte("[]")}
		e.endFan(n)
	case f.staging == nil && n.definition.OutputUsed, f.staging != nil && f.outcome() == record.Success:
		e.ask(&n.task, Collect)
	default:
		e.endFan(n)
	}
}

func (e *Engine) leaveWindow(t *task) {
	if t.inWindow {
		t.inWindow = false
		t.node.fan.window--
		e.unsettled = append(e.unsettled, t.node)
	}
}

// nextItem returns the item whose turn it is, or nil. Retries go first.
func (n *node) nextItem() *task {
	f := n.fan
	for len(f.due) > 0 {
		t := f.due[0]
		f.due = f.due[1:]
		if !t.State.Ended() {
			return t
		}
	}
	for f.next < len(f.released) && f.released[f.next] {
		f.next++
	}
	switch {
	case f.next == len(f.released):
		return nil
	case f.staging != nil:
		return n.nextStaged()
	default:
		return n.newItem()
	}
}

// newItem makes the item at fan.next.
func (n *node) newItem() *task {
	// After a clear, the node's attempt is past that of any earlier item, and new ones count on from there.
	return n.addItem(record.Task{TaskID: record.TaskID{Run: n.run.ID, Task: n.definition.Name, Item: n.fan.next}, State: record.Pending, Attempt: n.Attempt - 1})
}

func (n *node) addItem(row record.Task) *task {
	t := &task{Task: row, node: n}
	n.fan.released[row.Item] = true
	n.fan.live[row.Item] = t
	t.timer.task = t
	return t
}

// count takes an item that has ended off the live ones.
func (n *node) count(t *task) {
	delete(n.fan.live, t.Item)
	n.fan.ended.count(t.State)
	if n.fan.staging != nil {
		n.fan.staging.count(t)
	}
	n.fan.lacksOutput = n.fan.lacksOutput || t.LacksOutput
	if t.State == record.Cancelled && record.SaysOutcomeUnknown(t.Error) {
		n.fan.unconfirmed = t.Label() + ": " + t.Error
	}
	if t.State == record.Failed && (n.culprit == nil || t.Item < n.culprit.Item) {
		n.culprit = &t.Task
	}
}

// outcome is the state of the task as a whole, once all its items have ended.
func (f *fan) outcome() record.State {
	switch {
	case f.ended.cancelled > 0:
		return record.Cancelled
	case f.ended.bad() > 0:
		return record.Failed
	case f.ended.success > 0:
		return record.Success
	default:
		return record.Skipped
	}
}

func (e *Engine) endFan(n *node) {
	switch {
	case n.fan.staging != nil:
		n.Error = n.describeUnfinished()
	case n.culprit != nil:
		n.Error = fmt.Sprintf("%d of %d items failed; %s: %s", n.fan.ended.failed, n.ItemCount, n.culprit.Label(), n.culprit.Error)
	case n.fan.outcome() == record.Failed:
		n.Error = fmt.Sprintf("%d of %d items did not run, because a task that they need failed", n.fan.ended.upstreamFailed, n.ItemCount)
	}
	if n.fan.unconfirmed != "" {
		n.Error = strings.TrimSpace(n.Error + "\n" + n.fan.unconfirmed)
	}
	n.LacksOutput = n.fan.lacksOutput
	e.end(&n.task, n.fan.outcome())
}

func (e *Engine) cancelItems(n *node) {
	for _, t := range n.fan.inOrder() {
		e.cancel(t)
	}
	e.unsettled = append(e.unsettled, n)
}

func (f *fan) inOrder() []*task {
	return slices.SortedFunc(maps.Values(f.live), func(a, b *task) int { return a.Item - b.Item })
}
