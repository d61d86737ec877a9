package engine

import (
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// dispatch has the command of a queued task sent. It counts as unacknowledged until a worker reports it.
func (e *Engine) dispatch(t *task) {
	definition := t.node.definition
	d := &Dispatch{
		View: t.view(&definition.Uses), ID: t.AttemptID(), Queue: tasks.NamedQueue(definition.Executor(t.Connection, e.queues), definition.Queue),
		Timeout: time.Duration(definition.Timeout), Memo: t.memo, Connections: t.connections(),
	}
	if t.delaysCancel() {
		d.Timeout = cleanupTimeout
	}
	if !t.Deadline.IsZero() {
		d.Timeout = max(t.Deadline.Sub(e.now), tasks.MinCheckTime).Round(time.Second)
	}
	e.pending.Dispatches = append(e.pending.Dispatches, d)
	t.sent = e.now
	t.addToList(e.unacknowledged.of(d.Queue))
}

// Overdue lists the queues that have a command which was dispatched before that time,
// and which no worker has reported.
func (e *Engine) Overdue(before time.Time) []string {
	return slices.DeleteFunc(e.unacknowledged.names(), func(queue string) bool { return e.oldestSentBefore(queue, before) == nil })
}

// Resend dispatches those commands of one queue again. A second copy does no harm.
func (e *Engine) Resend(now time.Time, queue string, before time.Time) {
	before = earliest(before, now)
	e.apply(now, func() {
		for t := e.oldestSentBefore(queue, before); t != nil; t = e.oldestSentBefore(queue, before) {
			e.dispatch(t)
		}
	})
}

// ResendMissing is Resend for only those commands that the queue does not have.
func (e *Engine) ResendMissing(now time.Time, queue string, before time.Time, has func(id record.AttemptID, sent time.Time) bool) {
	e.apply(now, func() {
		for _, t := range tasksOn(e.unacknowledged[queue]) {
			if t.sent.Before(before) && !has(t.AttemptID(), t.sent) {
				e.dispatch(t)
			}
		}
	})
}

func (e *Engine) oldestSentBefore(queue string, before time.Time) *task {
	if unacknowledged := e.unacknowledged[queue]; unacknowledged != nil && unacknowledged.Len() > 0 {
		if t := unacknowledged.Front().Value.(*task); t.sent.Before(before) {
			return t
		}
	}
	return nil
}
