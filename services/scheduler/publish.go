package scheduler

import (
	"context"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// publish acts on a turn that has been committed. It waits for no acknowledgement and
// ignores a broker that is away: commands stay owed, and workers report again.
func (s *scheduler) publish(ctx context.Context, t *turn, effects []decision, wakes store.Wakes) {
	for _, e := range effects {
		for i := range e.Dispatches {
			s.sendCommand(e.shard, &e.Dispatches[i], t.now)
		}
	}
	s.reportMissed(t.batch.Gaps)
	for _, v := range t.verdicts {
		s.broker.verdict(v.replyTo, &v.Verdict)
	}
	s.broker.Wake(wakes)
	if len(t.batch.Events) > 0 {
		s.broker.NotifySchedulers()
	}
	for _, e := range effects {
		for _, stop := range e.Stops {
			s.broker.verdict(s.Subjects.Worker(stop.Worker), &events.Verdict{Stop: []record.AttemptID{stop.Attempt}})
		}
		for i := range e.Changes {
			s.announce(&e.Changes[i], t.now)
		}
		for i := range e.Runs {
			if e.Runs[i].State.Ended() {
				s.ended(ctx, &e.Runs[i], t.now)
			}
		}
		for _, job := range e.Jobs {
			s.startJob(e.shard, job)
		}
	}
}

func (s *scheduler) sendCommand(sh *shard, d *engine.Dispatch, now time.Time) {
	command := events.Command{
		Format: d.Task.FormatOfAttempt(d.Rerun), AttemptID: d.ID, Shard: sh.Shard, Type: d.Task.Type, Fields: d.Task.Fields, Timeout: d.Timeout,
		Folder: d.Workflow.Folder, Scope: s.evaluator.Scope(&d.View, now), Memo: d.Memo, Span: d.Run.Trace.Span,
		Reapplied: d.Identity.Reapplied, Rerun: d.Rerun,
	}
	if d.Identity.Number != d.ID.Item {
		command.Number = new(d.Identity.Number)
	}
	sentCommands.Inc()
	flow := events.Flow{Priority: d.Task.Priority, Workflow: d.Run.Workflow, Connections: strings.Join(d.Connections, "+")}
	s.broker.command(sh.ctx, s.route(d.Queue), flow, &command, now, func(outage error) {
		s.post(sh, func(t *turn) { sh.engine.Obstruct(t.now, command.AttemptID, outage) })
	})
}

// route is the queue that a command really goes to. It notes one that has no consumer yet.
func (s *scheduler) route(queue string) string {
	executor, _, named := strings.Cut(queue, ".")
	if s.OneQueue || !named {
		return executor
	}
	if _, known := s.namedQueues.LoadOrStore(queue, true); !known {
		select {
		case s.sweeps <- sweep{}: // a sweep begins by declaring
		default:
		}
	}
	return queue
}
