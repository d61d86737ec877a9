package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A Plan is what a revision does to a run.
type Plan struct {
	// Cleared and Marked have tasks in the author's order, and items where only those are meant.
	Cleared, Marked []record.TaskID
	Doubts          []Doubt
}

// A reviser works out a revision on a run's rows.
type reviser struct {
	Stored
	record.Revision
	now   time.Time
	whole map[string]*record.Task
	items map[string][]*record.Task
}

func newReviser(now time.Time, stored Stored, revision record.Revision) *reviser {
	stored.Workflow = stored.Workflow.Of(&stored.Run)
	stored.Tasks = slices.Clone(stored.Tasks)
	v := &reviser{Stored: stored, Revision: revision, now: now, whole: map[string]*record.Task{}, items: map[string][]*record.Task{}}
	for i := range stored.Tasks {
		if row := &stored.Tasks[i]; row.Item == record.Whole {
			v.whole[row.Task] = row
		} else {
			v.items[row.Task] = append(v.items[row.Task], row)
		}
	}
	return v
}

// Preview says what Revise would do. stored has the definition that the run will have.
func Preview(now time.Time, stored Stored, revision record.Revision) Plan {
	return newReviser(now, stored, revision).plan()
}

func (v *reviser) id(definition *workflow.Task) record.TaskID {
	return record.TaskID{Run: v.Run.ID, Task: definition.Name, Item: record.Whole}
}

// state is that of a task. One that a run ended without reaching counts as cancelled.
func (v *reviser) state(name string) record.State {
	switch row := v.whole[name]; {
	case row != nil:
		return row.State
	case v.Run.State.Ended():
		return record.Cancelled
	default:
		return record.Pending
	}
}

func wentWrong(state record.State) bool {
	return state == record.Failed || state == record.UpstreamFailed || state == record.Cancelled
}

func (v *reviser) plan() (plan Plan) {
	if v.Remake {
		return v.planRemake()
	}
	chosen, items := v.choose()
	roots := chosen.inOrder(v.Workflow)
	for definition := range items {
		roots = append(roots, definition)
	}
	var children []*workflow.Task
	for _, definition := range roots {
		children = append(children, definition.Downstream...)
	}
	cleared := taskSet{}
	for definition := range withDescendants(children) {
		// What only failed because of these gets another chance in any case.
		if v.Downstream || v.state(definition.Name) == record.UpstreamFailed {
			cleared[definition] = true
		}
	}
	if v.Mark == "" || v.Downstream {
		maps.Copy(chosen, cleared)
	}
	if v.Mark == "" {
		cleared = chosen
		chosen = nil
	}
	maps.DeleteFunc(cleared, func(definition *workflow.Task, _ bool) bool { return chosen[definition] })
	if v.Version != "" {
		v.addMisfits(cleared, items)
	}
	v.addWhatRerunsNeed(cleared, slices.Collect(maps.Keys(items)))

	for _, definition := range v.Workflow.Tasks {
		switch {
		case definition.Hidden():
		case cleared[definition]:
			plan.Cleared = append(plan.Cleared, v.id(definition))
		case chosen[definition]:
			plan.Marked = append(plan.Marked, v.id(definition))
		case len(items[definition]) == 0:
		case v.Mark == "":
			plan.Cleared = append(plan.Cleared, inItemOrder(append(v.followers(items[definition]), items[definition]...))...)
		default:
			plan.Cleared = append(plan.Cleared, v.followers(items[definition])...)
			plan.Marked = append(plan.Marked, items[definition]...)
		}
	}
	plan.Doubts = v.doubts(plan.Cleared)
	return plan
}

// choose returns the tasks that the revision names as a whole, and those of which it names items.
func (v *reviser) choose() (chosen taskSet, items map[*workflow.Task][]record.TaskID) {
	chosen = taskSet{}
	items = map[*workflow.Task][]record.TaskID{}
	named := v.Revision.Tasks
	for _, definition := range v.Workflow.Tasks {
		// Marking a whole run leaves what has come out well as it is.
		if state := v.state(definition.Name); len(v.Revision.Tasks) == 0 && (v.Mark == "" || state != record.Success && state != record.Skipped) {
			named = append(named, v.id(definition))
		}
	}
	for _, id := range named {
		definition, row := v.Workflow.Task(id.Task), v.whole[id.Task]
		switch {
		case definition == nil || definition.Hidden():
		case id.Item != record.Whole && row != nil && id.Item < row.ItemCount:
			items[definition] = append(items[definition], id)
		case id.Item != record.Whole:
		case v.OnlyFailed && row != nil && row.ItemCount > 0:
			if failed := v.failedItems(row); failed != nil {
				items[definition] = failed
			} else if wentWrong(row.State) {
				chosen[definition] = true
			}
		case !v.OnlyFailed || wentWrong(v.state(id.Task)):
			chosen[definition] = true
		}
	}
	return chosen, items
}

// itemStates leaves empty those of the items that have no row.
func (v *reviser) itemStates(whole *record.Task) []record.State {
	states := make([]record.State, whole.ItemCount)
	for _, item := range v.items[whole.Task] {
		states[item.Item] = item.State
	}
	return states
}

// failedItems includes those that a task ended without reaching.
func (v *reviser) failedItems(whole *record.Task) (failed []record.TaskID) {
	for i, state := range v.itemStates(whole) {
		if wentWrong(state) || state == "" && whole.State.Ended() {
			failed = append(failed, record.TaskID{Run: whole.Run, Task: whole.Task, Item: i})
		}
	}
	return failed
}
