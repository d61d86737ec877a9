package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// Revise clears or marks tasks of a run, which may have ended. stored must be up to date,
// so call it only while the run has nothing Unsaved, and have the definition that the run will have.
// It changes the rows, and then takes the run up from them as Restore does.
func (e *Engine) Revise(now time.Time, stored Stored, revision record.Revision) {
	v := newReviser(now, stored, revision)
	plan := v.plan()
	changesNothing := len(plan.Cleared)+len(plan.Marked) == 0 && revision.Resume == nil
	if changesNothing || stored.Run.Cancelling {
		return
	}
	e.apply(now, func() {
		if r := e.runs[stored.Run.ID]; r != nil {
			e.evict(r)
		}
		edit := &editor{Engine: e, reviser: v, changed: map[record.TaskID]bool{}, itemRows: map[record.TaskID]*record.Task{}}
		edit.rows(plan)
		row, told := edit.runRow()
		if revision.Reapply {
			row.Reapplied = withOneMore(row.Reapplied, plan.Cleared)
		}
		r := e.add(row, stored.Workflow)
		r.told = told
		e.storeRun(r)
		e.restoreTasks(r, edit.result(), edit.changed)
		for _, name := range r.line.dependents.names() {
			e.reconsiderPast(r.line, name)
		}
		if r.open == 0 {
			e.endRun(r, r.outcome())
		}
	})
}

func withOneMore(counts map[string]int, tasks []record.TaskID) map[string]int {
	more := map[string]int{}
	maps.Copy(more, counts)
	for _, id := range tasks {
		more[id.Label()]++
	}
	return more
}

// evict forgets a run without changing it.
func (e *Engine) evict(r *run) {
	e.leave(r)
	forget := func(t *task) {
		t.unlist()
		t.job = nil
		e.timers.remove(&t.timer)
	}
	for i := range r.nodes {
		forget(&r.nodes[i].task)
		if r.nodes[i].fan != nil {
			for _, t := range r.nodes[i].fan.inOrder() {
				forget(t)
			}
		}
	}
}

// An editor carries a Plan out on a run's rows.
type editor struct {
	*Engine
	*reviser
	changed  map[record.TaskID]bool
	itemRows map[record.TaskID]*record.Task
}

func (d *editor) rows(plan Plan) {
	for _, items := range d.items {
		for _, item := range items {
			d.itemRows[item.TaskID] = item
		}
	}
	d.cancelUnreached()
	d.recordDoubts(plan.Doubts)
	for _, id := range plan.Cleared {
		d.set(id, record.Pending)
	}
	for _, id := range plan.Marked {
		d.set(id, d.Mark)
	}
	for _, row := range slices.Clone(d.Stored.Tasks) {
		switch definition := d.Workflow.Task(row.Task); {
		case row.Item != record.Whole:
		case definition == nil:
			d.dropItems(d.whole[row.Task])
			if !row.State.Ended() {
				d.interrupt(&row)
				row.State = record.Cancelled
				row.EndedAt = d.Engine.now
				row.Standing = record.Standing{}
				d.pending.Tasks = append(d.pending.Tasks, row)
			}
		case definition.Hidden():
			d.set(row.TaskID, record.Pending)
		case definition.OutputUsed && row.ItemCount > 0 && row.State == record.Success && row.Output.IsZero():
			d.reopen(d.whole[row.Task]) // to collect its items' outputs, which nothing read before
		}
	}
}

// cancelUnreached gives rows to the tasks that the run ended without reaching. Without any
// they would count as pending, and run although nobody asked for that.
func (d *editor) cancelUnreached() {
	for _, definition := range d.Workflow.Tasks {
		if d.whole[definition.Name] == nil && d.Run.State.Ended() && !definition.Hidden() {
			d.set(d.id(definition), record.Cancelled)
		}
	}
}

// cancelUnreachedItems does the same for the items of a cancelled task that is to be reopened.
func (d *editor) cancelUnreachedItems(whole *record.Task) {
	id := whole.TaskID
	for id.Item = 0; id.Item < whole.ItemCount; id.Item++ {
		if d.itemRows[id] == nil {
			d.reset(d.item(id, whole), record.Cancelled)
		}
	}
}

// set puts a task, all its items, or one of them, in a state.
func (d *editor) set(id record.TaskID, state record.State) {
	whole := d.whole[id.Task]
	if whole == nil {
		whole = &record.Task{TaskID: record.TaskID{Run: id.Run, Task: id.Task, Item: record.Whole}}
		d.whole[id.Task] = whole
	}
	switch {
	case id.Item != record.Whole:
		d.setItem(id, whole, state)
	case state != record.Pending && whole.ItemCount > 0:
		for id.Item = 0; id.Item < whole.ItemCount; id.Item++ {
			d.setItem(id, whole, state)
		}
	default:
		d.keepList(whole)
		d.dropItems(whole)
		d.reset(whole, state)
	}
}

// setItem leaves the task as a whole to end by its items again.
func (d *editor) setItem(id record.TaskID, whole *record.Task, state record.State) {
	if whole.State == record.Cancelled {
		d.cancelUnreachedItems(whole)
	}
	if item := d.item(id, whole); item.State != state || state == record.Pending {
		d.reset(item, state)
	}
	d.reopen(whole)
}

// item returns an item's row, which it makes if there is none.
func (d *editor) item(id record.TaskID, whole *record.Task) *record.Task {
	item := d.itemRows[id]
	if item == nil {
		item = &record.Task{TaskID: id, Attempt: whole.Attempt - 1}
		d.itemRows[id] = item
		d.items[id.Task] = append(d.items[id.Task], item)
	}
	return item
}

func (d *editor) reopen(whole *record.Task) {
	whole.State = record.Running
	whole.Output = record.Value{}
	whole.Error = ""
	whole.EndedAt = time.Time{}
	whole.LacksOutput = false
	d.changed[whole.TaskID] = true
}

// reset keeps the attempt's number, so that it goes on rising and a late result is refused.
func (d *editor) reset(row *record.Task, state record.State) {
	d.interrupt(row)
	old := *row
	*row = record.Task{TaskID: old.TaskID, State: state, Attempt: old.Attempt, Standing: old.Lasting()}
	row.Earlier = old.TriesUntil(d.Engine.now)
	d.changed[row.TaskID] = true
	if state == record.Pending {
		row.Rerun.ClearedAfter = old.Attempt
		row.Rerun.Remade = d.Remake && old.Wait.For == record.ForInputs
		row.Rerun.OnlyFailed = d.OnlyFailed && wentWrong(old.State)
	} else {
		row.Output = old.Output
		row.StartedAt = old.StartedAt
		row.EndedAt = d.Engine.now
	}
	if state == record.Success {
		row.LacksOutput = old.Output.IsZero() && (old.State != record.Success || old.LacksOutput)
	}
	if state == record.Failed {
		row.Error = "marked as failed"
	}
}

// interrupt stops what a row has under way, and gives back what it holds. A write keeps its slots until it has stopped.
func (d *editor) interrupt(row *record.Task) {
	if row.State == record.Running && row.Worker != "" {
		d.stop(row)
		if definition := d.Workflow.Task(row.Task); definition == nil || definition.Kind.Class != tasks.Read {
			d.Run.Stopping = append(slices.Clip(d.Run.Stopping), record.Stopping{AttemptID: row.AttemptID(), Worker: row.Worker, Pools: row.Pools})
			return
		}
	}
	d.cancelChild(row)
	if row.Wait.For == record.ForPool {
		d.freeSlot(row.TaskID, row.Wait.Name)
	}
	for _, pool := range row.Pools {
		d.freeSlot(row.TaskID, pool)
	}
}

// keepList notes what the next list of a for_each task needs, to tell which of its items have run.
func (d *editor) keepList(whole *record.Task) {
	definition := d.Workflow.Task(whole.Task)
	leavesTraces := definition.Temporary || definition.SkipsAppliedWrites()
	if !leavesTraces || whole.Items.IsZero() || len(whole.Stages) > 0 {
		return
	}
	former := &record.FormerList{List: whole.Items, Reapplied: map[int]int{}, Children: map[int]*record.RunRef{}}
	d.Run.Reapplied = maps.Clone(d.Run.Reapplied)
	for _, item := range d.items[whole.Task] {
		if item.Child != nil {
			former.Children[item.Item] = item.Child
		}
		// The run counts by position, and another item may take this one's.
		if count := d.Run.Reapplied[item.Label()]; count > 0 {
			former.Reapplied[item.Item] = count
			delete(d.Run.Reapplied, item.Label())
		}
	}
	whole.FormerList = former
}

func (d *editor) dropItems(whole *record.Task) {
	if len(d.items[whole.Task]) == 0 {
		return
	}
	for _, item := range d.items[whole.Task] {
		d.interrupt(item)
		whole.Attempt = max(whole.Attempt, item.Attempt)
	}
	delete(d.items, whole.Task)
	d.pending.Dropped = append(d.pending.Dropped, whole.TaskID)
}

// runRow returns the run as it is after the revision, and the end that was told of, if it had one.
func (d *editor) runRow() (row record.Run, told record.State) {
	row = d.Run
	if d.Version != "" {
		row.Version = d.Version
		row.Params = d.Params
		row.Given = d.Given
	}
	if d.Resume != nil {
		row.Cause.Call = d.Resume.Call
		row.Cause.ParentTask = d.Resume.ParentTask
		row.Cause.TrustedParams = d.Resume.TrustedParams
		row.Cause.Privacy = d.Resume.Privacy
	}
	// A time-out still fails the run for as long as something that it cut short stays cancelled.
	if row.Error != "" && !slices.ContainsFunc(d.result(), func(t record.Task) bool { return t.State == record.Cancelled }) {
		row.Error = ""
	}
	if !row.State.Ended() {
		return row, ""
	}
	told = row.State
	row.State = record.Queued
	row.EndedAt = time.Time{}
	if d.Mark == "" || d.Workflow.Timeout > 0 {
		row.StartedAt = time.Time{}
	}
	row.Late, row.LateAt = false, lateAt(&row, d.Workflow, d.Engine.now)
	return row, told
}

func (d *editor) result() (rows []record.Task) {
	for _, definition := range d.Workflow.Tasks {
		if whole := d.whole[definition.Name]; whole != nil {
			rows = append(rows, *whole)
		}
		for _, item := range d.items[definition.Name] {
			rows = append(rows, *item)
		}
	}
	return rows
}
