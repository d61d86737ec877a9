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

// A desk is one workflow's jobs that wait their turn. It exists while any is being done.
type desk struct {
	waiting []func()
	busy    int
}

// beside runs work off the loop, when the workflow's turn has come.
func (s *scheduler) beside(workflow string, work func()) {
	s.desksMu.Lock()
	defer s.desksMu.Unlock()
	d := s.desks[workflow]
	if d == nil {
		d = &desk{}
		s.desks[workflow] = d
	}
	d.waiting = append(d.waiting, work)
	if d.busy < jobsPerWorkflow {
		d.busy++
		s.spawn(func() {
			for next := s.nextAt(workflow); next != nil; next = s.nextAt(workflow) {
				next()
			}
		})
	}
}

func (s *scheduler) nextAt(workflow string) (work func()) {
	s.desksMu.Lock()
	defer s.desksMu.Unlock()
	d := s.desks[workflow]
	if len(d.waiting) > 0 {
		work, d.waiting[0], d.waiting = d.waiting[0], nil, d.waiting[1:]
	} else if d.busy--; d.busy == 0 {
		delete(s.desks, workflow)
	}
	return work
}

func (s *scheduler) startJob(sh *shard, job *engine.Job) {
	s.beside(job.Run.Workflow, func() {
		if sh.ctx.Err() != nil {
			return
		}
		answer := s.evaluator.Do(sh.ctx, job, s.now())
		s.post(sh, func(t *turn) {
			sh.engine.Answer(t.now, job, answer)
			t.hear = t.hear || answer.WaitFor == record.ForEvent && answer.Cursor < s.heard.last(job.Task.Event)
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

// find returns the workflow for a child run. Those of a `sluice run` stay in its shard.
func (s *scheduler) find(ctx context.Context, id string) (target launch.Target, err error) {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	target.Shard = cmp.Or(s.lease.Private, store.ShardOf(id))
	if i := slices.IndexFunc(s.Local, func(w *workflow.Workflow) bool { return w.ID == id }); i >= 0 {
		target.Workflow = s.Local[i]
		if _, problems, err := s.store.CheckRequirements(ctx, s.Local[i:i+1]); len(problems) > 0 || err != nil {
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
