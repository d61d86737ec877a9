// Package explain says in a sentence why a run or a task stands where it does. It follows
// a wait back to its cause, from the stored rows and from who is connected.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// maxReasons bounds the sentences about one run, and maxNamed the names in one sentence.
	maxReasons = 10
	maxNamed   = 4
)

// RollCall returns the executors that serve a queue.
type RollCall func(ctx context.Context, queue string) ([]events.Presence, error)

// An Explainer answers one question about one run.
type Explainer struct {
	ctx      context.Context
	store    *store.Store
	run      *store.Snapshot
	workflow *workflow.Workflow
	rollCall RollCall

	rows    map[record.TaskID]*record.Task
	present map[string][]events.Presence
	// searched counts the runs that have been read in search of a deadlock.
	searched int
	// err is the first read that failed. The sentences are of no use after one.
	err error
}

// New takes a run with all its rows.
func New(ctx context.Context, s *store.Store, run *store.Snapshot, w *workflow.Workflow, rollCall RollCall) *Explainer {
	e := &Explainer{ctx: ctx, store: s, run: run, workflow: w, rollCall: rollCall, rows: map[record.TaskID]*record.Task{}, present: map[string][]events.Presence{}}
	for i := range run.Tasks {
		e.rows[run.Tasks[i].TaskID] = &run.Tasks[i]
	}
	return e
}

func (e *Explainer) check(err error) { e.err = cmp.Or(e.err, err) }

// row makes up the row of a task that has none.
func (e *Explainer) row(name string, item int) *record.Task {
	id := record.TaskID{Run: e.run.ID, Task: name, Item: item}
	if row := e.rows[id]; row != nil {
		return row
	}
	if e.run.State.Ended() {
		return &record.Task{TaskID: id, State: record.Cancelled}
	}
	return &record.Task{TaskID: id, State: record.Pending}
}

// Task explains a task or an item.
func (e *Explainer) Task(id record.TaskID) (*api.Why, error) {
	reason := e.reason(e.row(id.Task, id.Item))
	return &api.Why{Reasons: []api.Reason{reason}}, e.err
}

func (e *Explainer) reason(row *record.Task) api.Reason {
	return api.Reason{Task: row.Label(), Sentence: fullStop(row.Label() + " " + e.task(row))}
}

// Run explains the run by the tasks that hold it up, or that failed it.
func (e *Explainer) Run() (*api.Why, error) {
	why := &api.Why{}
	if sentence := e.runItself(); sentence != "" {
		why.Reasons = append(why.Reasons, api.Reason{Sentence: fullStop("The run " + sentence)})
	}
	more := 0
	for _, definition := range e.workflow.Tasks {
		switch row := e.row(definition.Name, record.Whole); {
		case !e.isCause(definition, row):
		case len(why.Reasons) < maxReasons:
			why.Reasons = append(why.Reasons, e.reason(row))
		default:
			more++
		}
	}
	if more > 0 {
		why.Reasons = append(why.Reasons, api.Reason{Sentence: fmt.Sprintf("%d more tasks are not listed.", more)})
	}
	if len(why.Reasons) == 0 {
		why.Reasons = append(why.Reasons, api.Reason{Sentence: "The run is about to go on."})
	}
	return why, e.err
}

func (e *Explainer) isCause(definition *workflow.Task, row *record.Task) bool {
	switch {
	case e.run.State.Ended():
		unconfirmed := row.State == record.Cancelled && record.SaysOutcomeUnknown(row.Error)
		return (row.State == record.Failed || unconfirmed) && !definition.Hidden()
	case e.run.State == record.Queued || row.State.Ended():
		return false
	default:
		return row.State != record.Pending || row.Wait.For != "" || len(e.unfinishedNeeds(definition)) == 0
	}
}

func (e *Explainer) runItself() string {
	switch run := e.run; {
	case run.State == record.Success:
		return "has succeeded"
	case run.State == record.Cancelled:
		return "was cancelled"
	case run.State == record.Failed && run.Error != "":
		return "failed: " + run.Error
	case run.State == record.Failed:
		return ""
	case e.hasNoScheduler():
		return "stands still, because no scheduler is running, or the one that had it is stuck"
	case e.needsNewerScheduler():
		return fmt.Sprintf("stands still, because it needs format %d, which no scheduler knows; upgrade one", e.workflow.Format)
	case run.Cancelling:
		return "is being stopped"
	case run.State == record.Queued:
		return e.queuedRun()
	default:
		return ""
	}
}

func (e *Explainer) hasNoScheduler() bool {
	owned, err := e.store.HasOwner(e.ctx, e.run.Shard)
	e.check(err)
	return !owned
}

func (e *Explainer) isPaused() bool {
	deployed, err := e.store.Workflow(e.ctx, e.run.Workflow)
	if !errors.Is(err, store.ErrNotFound) {
		e.check(err)
	}
	return deployed.Paused && e.run.Shard < store.SharedShards && e.run.Kind != record.Alerting
}

func (e *Explainer) paused() string {
	return fmt.Sprintf("waits because %s is paused; `sluice resume %[1]s` lets it go on", e.run.Workflow)
}

func (e *Explainer) queuedRun() string {
	if e.isPaused() {
		return e.paused()
	}
	limit := int(e.workflow.MaxActiveRuns)
	active, err := e.store.Runs(e.ctx, store.RunFilter{Workflow: e.run.Workflow, State: record.Running, Limit: maxNamed + 1}, store.NoTasks)
	e.check(err)
	if len(active) == 0 {
		return "is about to start"
	}
	ids := make([]string, len(active))
	for i := range active {
		ids[i] = active[i].ID.String()
	}
	return fmt.Sprintf("waits for its turn: max_active_runs is %d, and %s is running %s", limit, e.run.Workflow, list(ids)) + e.deadlock(e.run.ID)
}

func (e *Explainer) time(t time.Time) string {
	zone, err := e.workflow.Zone()
	e.check(err)
	if err != nil {
		zone = time.UTC
	}
	return t.In(zone).Format("2006-01-02 15:04:05 MST")
}

func list(names []string) string {
	switch last := len(names) - 1; {
	case last <= 0:
		return strings.Join(names, "")
	case last >= maxNamed:
		return strings.Join(names[:maxNamed], ", ") + " and others"
	default:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

func fullStop(sentence string) string {
	return strings.TrimSuffix(strings.TrimSpace(sentence), ".") + "."
}
