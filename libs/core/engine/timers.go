package engine

import (
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A timer is the next thing that the clock does to one of a task, a run and a job.
type timer struct {
	due   time.Time
	place int
	task  *task
	run   *run
	job   *Job
}

type timers = heap[*timer]

func (t *timer) index() *int              { return &t.place }
func (t *timer) before(other *timer) bool { return t.due.Before(other.due) }

// setTimer stops the timer if due is zero.
func (e *Engine) setTimer(t *timer, due time.Time) {
	t.due = due
	if due.IsZero() {
		e.timers.remove(t)
	} else {
		e.timers.put(t)
	}
}

// NextTick returns when Tick will next have something to do, or false if only other inputs can.
func (e *Engine) NextTick() (time.Time, bool) {
	if len(e.timers) == 0 {
		return time.Time{}, false
	}
	return e.timers[0].due, true
}

// Tick lets time pass: retries and checks that are due begin, waits end, and silent workers are given up.
func (e *Engine) Tick(now time.Time) {
	for len(e.timers) > 0 && !e.timers[0].due.After(now) {
		t := e.timers[0]
		e.timers.remove(t)
		e.apply(now, func() {
			switch {
			case t.job != nil:
				e.askAgain(t.job)
			case t.run != nil:
				e.workingOn = t.run
				e.ringRun(t.run)
			default:
				e.workingOn = t.task.node.run
				e.ring(t.task)
			}
		})
	}
}

// Forgive gives every worker a full time-out from now. Call it when their silence
// may have been the listener's fault.
func (e *Engine) Forgive(now time.Time) { e.graceEnds = now.Add(e.workerTimeout) }

func (e *Engine) arm(t *task) { e.setTimer(&t.timer, e.nextRing(t)) }

// nextRing is zero for a task that waits for nothing but other inputs.
func (e *Engine) nextRing(t *task) time.Time {
	switch {
	case t.State.Ended():
		return time.Time{}
	case t.State == record.Running && t.Worker != "":
		return latest(t.heard.Add(e.workerTimeout), e.graceEnds)
	case t.delaysCancel():
		return latest(t.QueuedAt, t.Wait.Since).Add(cleanupPatience)
	case t.State == record.Queued || t.Wait.For == record.ForPool:
		// Even past its deadline a sensor waits for its last check, which may find what it waits for.
		return time.Time{}
	case t.Wait.For == record.ForPoke:
		return e.nextPoke(t)
	case t.Wait.For == "":
		return time.Time{}
	default:
		return earliest(t.Wait.Until, t.Deadline)
	}
}

func (e *Engine) ring(t *task) {
	switch {
	case t.State == record.Waiting && t.Wait.For == record.ForPoke:
		e.proceed(t)
	case e.nextRing(t).After(e.now):
		e.arm(t) // heartbeats and Forgive do not touch the heap, so the timer catches up here
	case t.State == record.Running:
		e.stop(&t.Task)
		cause := fmt.Sprintf("worker %s was silent for %s", t.Worker, e.workerTimeout)
		if t.node.run.Cancelling && t.node.definition.Kind.Class != tasks.Read {
			cause = fault.OutcomeUnknownPrefix + cause // so nothing confirms the stop
		}
		e.lose(t, cause, true)
	case t.delaysCancel():
		e.end(t, record.Cancelled)
	case t.Wait.For == record.ForInputs:
		e.fail(t)
	case t.Wait.For == record.ForRetry:
		e.retry(t)
	case t.Wait.For == record.ForTime && e.isDue(t.Wait.Until):
		e.end(t, record.Success)
	default:
		e.timeOut(t)
	}
}

// isDue reports whether a time is set, and has come.
func (e *Engine) isDue(t time.Time) bool { return !t.IsZero() && !t.After(e.now) }

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// earliest passes over a time that is not set.
func earliest(a, b time.Time) time.Time {
	if b.IsZero() || !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}
