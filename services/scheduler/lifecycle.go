package scheduler

import (
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

func describe(c *engine.Change) events.Change {
	change := events.Change{
		Workflow: c.Run.Workflow, Project: c.Project, Run: c.Run.ID, LogicalDate: c.Run.LogicalDate.UTC(), State: c.Run.State, Late: c.Late, Error: c.Run.Error,
	}
	if task := c.Task; task != nil {
		change.Task = task.Label()
		change.State = task.State
		change.Attempts = task.Attempt
		change.Error = rowdata.Omit(task.Error)
	}
	if c.WroteTable {
		_ = json.Unmarshal(c.Task.Output.JSON, &change) // a table's keys are the same here
	}
	return change
}

// eventOf gives a change the same id whether it is stored or published.
func eventOf(change *events.Change, span string, now time.Time) events.Event {
	eventType := change.Type()
	id := change.Run.String() + "/" + change.Task + "/" + eventType + "/" + strconv.FormatInt(now.UnixMicro(), 10)
	return events.Event{Type: eventType, ID: id, Time: now, Traceparent: span, Data: change}
}

// storeLifecycleEvents adds to the batch the changes that some workflow listens for. They are stored in the
// same transaction as the change itself, so they cannot be lost.
func (s *scheduler) storeLifecycleEvents(it *iteration, changes []*engine.Change) {
	if len(s.catalog.listened) == 0 {
		return
	}
	for _, c := range changes {
		change := describe(c)
		// A run that leaves tasks out has not done what others wait for, though a table that it writes has changed.
		isPartial := c.Run.Kind.LeavesTasksOut() && !c.WroteTable
		if isPartial || s.catalog.listened[change.Type()] == 0 {
			continue
		}
		event := eventOf(&change, c.Run.Trace.Span, it.now)
		stored := store.Event{ID: event.ID, Type: event.Type, Depth: c.Run.Cause.Depth + 1, Lineage: c.Run.Lineage()}
		var err error
		stored.Document, stored.Source, err = s.broker.Structured(event)
		if err != nil {
			s.log.Error("cannot store a lifecycle event", "run", change.Run, "error", err)
			continue
		}
		it.batch.Events = append(it.batch.Events, stored)
	}
}

// storeProgressEvents has the tasks that wait for a workflow look at it again, if a run of it has changed or a task has ended.
func (s *scheduler) storeProgressEvents(it *iteration, effects *engine.Effects) {
	if len(s.catalog.listened) == 0 {
		return
	}
	stored := map[eval.Progress]bool{}
	note := func(run *record.Run) {
		if s.catalog.listened[workflow.ProgressEvent(run.Workflow)] == 0 {
			return
		}
		progress := eval.ProgressOf(run)
		if stored[progress] {
			return
		}
		stored[progress] = true
		it.batch.Events = append(it.batch.Events, store.Event{Source: progress.Type, ID: uuid.NewString(), Type: progress.Type, Document: progress.Document()})
	}
	for i := range effects.Runs {
		note(&effects.Runs[i])
	}
	for _, change := range effects.Changes {
		note(&change.Run)
	}
}

func (s *scheduler) announce(c *engine.Change, now time.Time) {
	change := describe(c)
	s.broker.announce(&change, c.Run.Trace.Span, now)
	if c.Task != nil && !c.WroteTable {
		endedTasks.WithLabelValues(string(c.Task.State)).Inc()
	}
}

// onRunEnded follows up a run's end, an alert's too.
func (s *scheduler) onRunEnded(ctx context.Context, run *record.Run, now time.Time) {
	s.catalog.unblock(run.Workflow, now)
	level := slog.LevelInfo
	if run.Kind != record.Alerting {
		endedRuns.WithLabelValues(string(run.State)).Inc()
	} else if run.State == record.Failed {
		level = slog.LevelError
	}
	s.log.Log(telemetry.EndRun(context.Background(), run), level, "run ended", "workflow", run.Workflow, "run", run.ID, "kind", run.Kind, "state", run.State)
	id := run.ID
	if w, err := s.store.Definition(ctx, run.Version); err == nil && w.Folder.Bundle != "" {
		s.runInBackground(run.Workflow, func() {
			if err := s.artifacts.TidyFolder(id); err != nil {
				s.log.Warn("cannot tidy a run's folder", "run", id, "error", err)
			}
		})
	}
}
