package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// awaitRun looks at the other workflow's run. It goes on waiting for one that has failed, which may yet be cleared.
func (e *Evaluator) awaitRun(ctx context.Context, job *engine.Job, now time.Time) (answer engine.Answer, err error) {
	awaited := job.Task.Awaited
	// The cursor is read first, so that whatever changes from here on has a later event.
	_, cursor, err := e.Records.EventSpan(ctx, now)
	if err != nil {
		return answer, asOutage(err)
	}
	other, err := e.Find(ctx, awaited.Workflow)
	if errors.Is(err, store.ErrNotFound) {
		return answer, fmt.Errorf("there is no workflow %q", awaited.Workflow)
	}
	if err != nil {
		return answer, asOutage(err)
	}
	if awaited.Task != "" && other.Task(awaited.Task) == nil {
		return answer, fmt.Errorf("%s has no task %q%s", other.ID, awaited.Task, tasks.SuggestOrList(awaited.Task, other.TaskNames()))
	}
	found, err := FindAwaited(ctx, e.Records, job.Workflow, &job.Run, awaited, other.Workflow)
	switch {
	case err != nil:
		return answer, asOutage(err)
	case found.State == record.Skipped:
		return engine.Answer{Skip: fmt.Sprintf("%s was skipped in run %s of %s", awaited.Task, found.Run, other.ID)}, nil
	case found.State != record.Success:
		day := found.Period.Day(job.Workflow.Location())
		return engine.Answer{WaitFor: record.ForEvent, Cursor: cursor, Filter: progressFilter(job.Task.Event, day)}, nil
	}
	answer.Value.JSON, err = json.Marshal(childOutput{ID: found.Run, Workflow: other.ID, State: found.State})
	return answer, err
}

// A RunFinder is the part of [Records] that FindAwaited needs.
type RunFinder interface {
	NewestRun(ctx context.Context, workflow string, from, to time.Time) (uuid.UUID, error)
	Run(ctx context.Context, id uuid.UUID, detail store.Detail) (*store.Snapshot, error)
}

// Awaited is how it stands with the run, or the task, that a `wait` is for.
type Awaited struct {
	Period record.Period
	// Run is uuid.Nil, and State empty, if there is no run for the period.
	Run   uuid.UUID
	State record.State
}

// FindAwaited looks for the other workflow's newest run for the date of a run of w. One
// with the very same logical date counts, and so does one that stands for that whole day.
func FindAwaited(ctx context.Context, runs RunFinder, w *workflow.Workflow, run *record.Run, awaited *workflow.AwaitedRun, other *workflow.Workflow) (Awaited, error) {
	date := awaited.Offset.From(run.LogicalDate.In(w.Location()))
	day := record.Period(w.Day(date))
	found := Awaited{Period: day}
	if other.Timetable() != nil && !other.PeriodOf(date).IsDay() {
		found.Period = record.InstantPeriod(date)
	}
	for _, span := range [][2]time.Time{{date, date}, {day.Start(other.Location()), day.End(other.Location())}} {
		id, err := runs.NewestRun(ctx, other.ID, span[0], span[1])
		if errors.Is(err, store.ErrNotFound) || err == nil && slices.Compare(id[:], found.Run[:]) <= 0 {
			continue
		}
		if err != nil {
			return found, err
		}
		candidate, err := runs.Run(ctx, id, store.States)
		if err != nil {
			return found, err
		}
		if candidate.LogicalDate.Equal(date) || other.CoverageOf(&candidate.Run).Period == day {
			found.Run = id
			found.State = stateOf(candidate, awaited.Task)
		}
	}
	return found, nil
}

// stateOf is that of one of a run's tasks or, without a name, its own.
func stateOf(run *store.Snapshot, task string) record.State {
	if task == "" {
		return run.State
	}
	for _, row := range run.Tasks {
		if row.Task == task && row.Item == record.Whole {
			return row.State
		}
	}
	return record.Pending
}
