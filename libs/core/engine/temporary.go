package engine

import (
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

const (
	// remakePatience is how long a task waits for its request to remake tables to be read.
	remakePatience = time.Minute
	// cleanupPatience is how long a cancelled run waits for an executor to begin dropping its tables,
	// and cleanupTime how long that may then take.
	cleanupPatience = 3 * time.Second
	cleanupTime     = 10 * time.Second
)

// temporaryInputs lists the tasks whose temporary tables a task reads.
func temporaryInputs(w *workflow.Workflow, reader *workflow.Task) (makers []*workflow.Task) {
	for _, name := range reader.Reads() {
		if maker := w.Task(name); maker.Temporary && !reader.Hidden() {
			makers = append(makers, maker)
		}
	}
	return makers
}

// remakeInputs answers an attempt that has done nothing, because a temporary table was gone.
// It asks, once, for the tasks that made its tables to be cleared, and for this one with them.
func (e *Engine) remakeInputs(t *task) {
	r := t.node.run
	if r.Cancelling || t.Rerun.Remade || len(temporaryInputs(r.workflow, t.node.definition)) == 0 {
		e.fail(t)
		return
	}
	e.move(t, record.Waiting, record.Wait{For: record.ForInputs, Since: e.now, Until: e.now.Add(remakePatience)})
	e.letGo(t)
	e.request(record.Request{Verb: record.Revise, To: r.Ref(), Revision: &record.Revision{Tasks: []record.TaskID{t.TaskID}, Remake: true}})
}

// planRemake passes over the tables that another reader has had made again since.
func (v *reviser) planRemake() (plan Plan) {
	i := slices.IndexFunc(v.Stored.Tasks, func(row record.Task) bool { return row.TaskID == v.Revision.Tasks[0] })
	if i < 0 || v.Stored.Tasks[i].Wait.For != record.ForInputs {
		return plan
	}
	reader := &v.Stored.Tasks[i]
	for _, maker := range temporaryInputs(v.Workflow, v.Workflow.Task(reader.Task)) {
		made := v.whole[maker.Name]
		isStale := made != nil && made.State == record.Success && !made.EndedAt.After(reader.QueuedAt)
		if isStale && !slices.Contains(plan.Cleared, made.TaskID) {
			plan.Cleared = append(plan.Cleared, made.TaskID)
		}
	}
	plan.Cleared = append(plan.Cleared, reader.TaskID)
	return plan
}

// addWhatRerunsNeed also clears the tasks whose temporary tables may be gone and will be read again.
func (v *reviser) addWhatRerunsNeed(cleared taskSet, partly []*workflow.Task) {
	cleanup := v.state(workflow.CleanupName)
	expired := v.Run.State.Ended() && v.now.Sub(v.Run.CreatedAt) > tasks.TemporaryLife
	if cleanup == record.Pending || cleanup == record.Skipped && !expired || v.whole[workflow.CleanupName] == nil {
		return
	}
	for readers := append(cleared.inOrder(v.Workflow), partly...); len(readers) > 0; readers = readers[1:] {
		for _, maker := range temporaryInputs(v.Workflow, readers[0]) {
			if !cleared[maker] {
				cleared[maker] = true
				readers = append(readers, maker)
			}
		}
	}
}

// outlivesCancel reports whether the node is the cleanup of a run that is cancelled with tables to drop.
func (n *node) outlivesCancel() bool {
	madeTable := func(other node) bool { return other.definition.Kind.Output == tasks.TableOutput && other.Attempt > 0 }
	return n.definition.Hidden() && !n.decided && n.run.Error == "" && slices.ContainsFunc(n.run.nodes, madeTable)
}

// delaysCancel reports whether the task is such a cleanup. It is given up unless it can start soon.
func (t *task) delaysCancel() bool { return t.node.definition.Hidden() && t.node.run.Cancelling }
