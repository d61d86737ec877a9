package engine

import (
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A job that meets an outage is requested again after a pause, which doubles from the first to the longest.
const (
	firstJobPause   = 20 * time.Millisecond
	longestJobPause = 2 * time.Second
)

// postpone keeps a task waiting for a job that met an outage. No one works on the job
// meanwhile, so it holds up no other, and it ends with its task.
func (e *Engine) postpone(job *Job, outage error) {
	job.pause = min(max(2*job.pause, firstJobPause), longestJobPause)
	e.setTimer(&timer{job: job}, e.now.Add(job.pause))
	e.noteOutage(job.task, outage)
}

func (e *Engine) repeatJob(job *Job) {
	if job.task.job == job {
		e.pending.Jobs = append(e.pending.Jobs, job)
	}
}

// NoteOutage notes why the command of a queued attempt cannot be sent just now.
func (e *Engine) NoteOutage(now time.Time, id record.AttemptID, outage error) {
	if t := e.activeAttempt(id); t != nil && t.State == record.Queued {
		e.apply(now, func() { e.noteOutage(t, outage) })
	}
}

// noteOutage stores only the first of consecutive errors.
func (e *Engine) noteOutage(t *task, outage error) {
	if t.Outage == "" {
		t.Outage = outage.Error()
		e.markDirty(t)
	}
}

func (e *Engine) clearOutage(t *task) {
	if t.Outage != "" {
		t.Outage = ""
		e.markDirty(t)
	}
}

// loseList has a task fail because its list is gone. Attempts that workers have may finish.
func (e *Engine) loseList(n *node, cause error) {
	n.fanOut.listError = fmt.Sprintf("its list of items cannot be read: %v", cause)
	e.releaseItems(n)
}

// endWithoutList ends the items that cannot go on, and the task once it has no others.
func (e *Engine) endWithoutList(n *node) {
	f := n.fanOut
	for _, t := range f.inOrder() {
		if !t.IsOnWorker() {
			e.cancelChild(&t.Task)
			t.Error = f.listError
			e.end(t, record.Failed)
		}
	}
	switch {
	case len(f.live) > 0:
	case f.ended.total() == n.ItemCount && !n.definition.OutputUsed && f.staging == nil:
		e.endFanOut(n) // every item has ended by itself
	default:
		n.Error = f.listError
		e.end(&n.task, record.Failed)
	}
}
