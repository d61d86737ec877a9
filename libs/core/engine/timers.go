package engine

import (
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A timer is when a task, a run or a job is next due. Only one of the three is set.
type timer struct {
	due       time.Time
	heapIndex int
	task      *task
	run       *run
	job       *Job
}

type timers = heap[*timer]

func (t *timer) index() *int              { return &t.heapIndex }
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
				e.repeatJob(t.job)
			case t.run != nil:
				e.currentRun = t.run
				e.fireRunTimer(t.run)
			default:
				e.currentRun = t.task.node.run
				e.fireTimer(t.task)
			}
		})
	}
}

// ExtendGrace gives every worker a full time-out from now. Call it when their heartbeats
// may have been missed through the scheduler's own fault.
func (e *Engine) ExtendGrace(now time.Time) { e.graceEnds = now.Add(e.workerTimeout) }

func (e *Engine) armTimer(t *task) { e.setTimer(&t.timer, e.timerDue(t)) }

// timerDue is zero for a task that waits for nothing but other inputs.
func (e *Engine) timerDue(t *task) time.Time {
	switch {
	case t.State.Ended():
		return time.Time{}
	case t.IsOnWorker():
		return latest(t.lastHeartbeat.Add(e.workerTimeout), e.graceEnds)
	case t.delaysCancel():
		return latest(t.QueuedAt, t.Wait.Since).Add(cleanupStartTimeout)
	case t.State == record.Queued || t.Wait.For == record.ForPool:
		// Even past its deadline a sensor waits for its last check, which may find what it waits for.
		return time.Time{}
	case t.Wait.For == record.ForPoke:
		return e.nextCheck(t)
	case t.Wait.For == "":
		return time.Time{}
	default:
		return earliest(t.Wait.Until, t.Deadline)
	}
}

func (e *Engine) fireTimer(t *task) {
	switch {
	case t.State == record.Waiting && t.Wait.For == record.ForPoke:
		e.proceed(t)
	case e.timerDue(t).After(e.now):
		e.armTimer(t) // heartbeats and ExtendGrace do not touch the heap, so the timer catches up here
	case t.State == record.Running:
		e.requestStop(&t.Task)
		cause := fmt.Sprintf("worker %s was silent for %s", t.Worker, e.workerTimeout)
		if t.node.run.Cancelling && t.node.definition.Kind.Class != tasks.Read {
			cause = fault.OutcomeUnknownPrefix + cause // so nothing confirms the stop
		}
		e.loseAttempt(t, cause, true)
	case t.delaysCancel():
		e.end(t, record.Cancelled)
	case t.Wait.For == record.ForInputs:
		e.fail(t)
	case t.Wait.For == record.ForRetry:
		e.retry(t)
	case t.Wait.For == record.ForTime && e.isDue(t.Wait.Until):
		e.succeed(t)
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
