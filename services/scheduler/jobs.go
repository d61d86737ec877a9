package scheduler

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// jobsPerWorkflow keeps one workflow's slow templates from starving another's.
const jobsPerWorkflow = 2

// A jobQueue is one workflow's background work. It exists while any of that is being done.
type jobQueue struct {
	waiting []func()
	busy    int
}

// runInBackground runs work off the loop, once fewer than jobsPerWorkflow of the workflow's jobs are running.
func (s *scheduler) runInBackground(workflow string, work func()) {
	s.jobQueuesMu.Lock()
	defer s.jobQueuesMu.Unlock()
	queue := s.jobQueues[workflow]
	if queue == nil {
		queue = &jobQueue{}
		s.jobQueues[workflow] = queue
	}
	queue.waiting = append(queue.waiting, work)
	if queue.busy < jobsPerWorkflow {
		queue.busy++
		s.spawn(func() {
			for next := s.nextJob(workflow); next != nil; next = s.nextJob(workflow) {
				next()
			}
		})
	}
}

func (s *scheduler) nextJob(workflow string) (work func()) {
	s.jobQueuesMu.Lock()
	defer s.jobQueuesMu.Unlock()
	queue := s.jobQueues[workflow]
	if len(queue.waiting) > 0 {
		work = queue.waiting[0]
		queue.waiting[0] = nil
		queue.waiting = queue.waiting[1:]
		return work
	}
	queue.busy--
	if queue.busy == 0 {
		delete(s.jobQueues, workflow)
	}
	return nil
}

func (s *scheduler) startJob(sh *shard, job *engine.Job) {
	s.runInBackground(job.Run.Workflow, func() {
		if sh.ctx.Err() != nil {
			return
		}
		answer := s.evaluator.Do(sh.ctx, job, s.now())
		s.post(sh, func(it *iteration) {
			sh.engine.Answer(it.now, job, answer)
			if answer.WaitFor == record.ForEvent && answer.Cursor < s.eventPositions.last(job.Task.Event) {
				it.checkEventWaits = true // more have been stored while the job ran
			}
		})
	})
}

// untilAnswered waits out a gateway's absence: no task or event should fail for it.
func untilAnswered(ask scope.Ask) scope.Ask {
	return func(ctx context.Context, lookup events.Lookup) (answer events.Secret, err error) {
		backoff := retry.Backoff{First: 10 * time.Millisecond, Max: 10 * time.Millisecond}
		for range backoff.Tries(ctx) {
			answer, err = ask(ctx, lookup)
			if !errors.Is(err, scope.ErrNoGateway) {
				break
			}
		}
		return answer, err
	}
}

// findChildTarget returns the workflow for a child run. Those of a `sluice run` stay in its shard.
func (s *scheduler) findChildTarget(ctx context.Context, id string) (target launch.Target, err error) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	target.Shard = cmp.Or(s.lease.Private, store.ShardOf(id))
	if i := slices.IndexFunc(s.Local, func(w *workflow.Workflow) bool { return w.ID == id }); i >= 0 {
		target.Workflow = s.Local[i]
		_, problems, err := s.store.CheckRequirements(ctx, s.Local[i:i+1])
		if len(problems) > 0 || err != nil {
			return target, cmp.Or(err, launch.Refuse("%w", problems))
		}
		target.Version, err = s.store.SaveVersion(ctx, target.Workflow)
		return target, err
	}
	deployed, err := s.store.Workflow(ctx, id)
	if err != nil {
		return target, err
	}
	target.Version = deployed.Version
	target.Workflow, err = s.store.Definition(ctx, deployed.Version)
	return target, err
}
