package workertest

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Staged task is one whose handler may answer with stages, which it runs one step after another.
type Staged struct {
	*Task
	Handler worker.Handler
	Fields  string
	// Stages and List are what the handler has answered with.
	Stages record.Stages
	List   record.List

	done map[int]bool
}

// Plan makes the task's own attempt. It returns an output only if there are no stages.
func (s *Staged) Plan(ctx context.Context) (string, error) {
	s.Stages = nil
	s.done = map[int]bool{}
	planner := worker.Handler{Run: func(ctx context.Context, attempt *worker.Attempt, fields *template.Dict) (_ template.Value, err error) {
		output, err := s.Handler.Run(ctx, attempt, fields)
		if stages, ok := output.(worker.Stages); ok && err == nil {
			s.Stages, s.List, err = stages.Encode()
			return nil, err
		}
		return output, err
	}}
	return s.Run(ctx, planner, s.Fields)
}

// Step makes an attempt at one item.
func (s *Staged) Step(ctx context.Context, item int) (string, error) {
	return s.Run(ctx, worker.Handler{Run: func(ctx context.Context, attempt *worker.Attempt, fields *template.Dict) (template.Value, error) {
		attempt.Item = item
		attempt.Step = s.List.Items[item]
		return s.Handler.Run(ctx, attempt, fields)
	}}, s.Fields)
}

// Finish plans, unless that has been done, and runs each step that has not succeeded yet. It stops
// at the end of a stage with a failure, and returns the errors under the names of their steps.
func (s *Staged) Finish(ctx context.Context) (output string, err error) {
	if s.Stages == nil {
		output, err = s.Plan(ctx)
		if s.Stages == nil {
			return output, err
		}
	}
	for item := range s.List.Items {
		stage, end := s.Stages.Of(item)
		if !s.done[item] {
			var failure error
			output, failure = s.Step(ctx, item)
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s %s: %w", s.Stages[stage].Name, s.List.Labels[item], failure))
			}
			s.done[item] = failure == nil
		}
		if err != nil && item == end-1 {
			return "", err
		}
	}
	return output, nil
}
