package engine_test

import (
	"testing"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestANestedRunStartsAfterTheLimitIsLowered(t *testing.T) {
	const tasks = ", tasks: {again: {type: workflow, workflow: test}}}"
	w, err := newWorld("{max_active_runs: 2" + tasks)
	lowered, loweredErr := newWorld("{max_active_runs: 1" + tasks)
	if err != nil || loweredErr != nil {
		t.Fatal(err, loweredErr)
	}
	w.start("")
	w.start("")
	for i, parent := range []int{1, 1, 2} {
		w.startChild(3+i, parent, lowered.workflow)
	}
	w.commit()
	if first, second := w.runs[runID(3)].State, w.runs[runID(4)].State; first != record.Running || second != record.Queued {
		t.Errorf("the children of one run are %s and %s", first, second)
	}
}

func TestAChildWhoseParentHasEndedWaitsLikeAnyRun(t *testing.T) {
	w, err := newWorld("{max_active_runs: 1, tasks: {again: {type: workflow, workflow: test}}}")
	if err != nil {
		t.Fatal(err)
	}
	w.start("")
	w.startChild(2, 99, w.workflow) // as when it is cleared
	w.startChild(3, 1, w.workflow)
	w.commit()
	if orphan, awaited := w.runs[runID(2)].State, w.runs[runID(3)].State; orphan != record.Queued || awaited != record.Running {
		t.Errorf("the orphan is %s, and the awaited child %s", orphan, awaited)
	}
}

func (w *world) startChild(run, parent int, definition *workflow.Workflow) {
	above := record.Run{ID: runID(parent), Workflow: definition.ID}
	cause := record.Cause{Parent: new(above.Ref()), ParentTask: &record.TaskID{Run: above.ID, Task: "again"}, Depth: 1}
	cause.Waiters = map[string]uuid.UUID{above.Workflow: above.ID}
	w.Start(w.now, record.Run{ID: runID(run), Workflow: definition.ID, Kind: record.Child, Cause: cause}, definition)
}
