package scenario

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A Previous is the last run that succeeded before the scenario's own.
type Previous struct {
	// Date is its logical date. Without one it is a day before the run's.
	Date   string
	Params *template.Dict
	// Outputs is by task.
	Outputs map[string]template.Value
}

var previousID = uuid.MustParse("00000000-0000-7000-8000-000000000000")

func (r *reader) state(n *node, what string) *template.Dict {
	state := template.NewDict()
	for _, e := range r.entries(n, what) {
		if err := workflow.CheckStateName(e.key.Text); err != nil {
			r.refuse(e.key, "%v", err)
		}
		state.Set(e.key.Text, e.value.Value(false))
	}
	return state
}

func (r *reader) previous(n *node) *Previous {
	if n.IsNull() {
		return nil
	}
	previous := &Previous{Outputs: map[string]template.Value{}}
	r.mapping(n, "previous",
		key{"date", func(n *node) {
			previous.Date = r.text(n)
			if _, err := r.Workflow.ParseDate(previous.Date); err != nil {
				r.refuse(n, "date: %v", err)
			}
		}},
		key{"params", func(n *node) { previous.Params = r.params(n) }},
		key{"tasks", func(n *node) {
			for _, e := range r.entries(n, "tasks") {
				r.task(e.key, r.Workflow, e.key.Text)
				r.mapping(e.value, "a task of the previous run", key{"output", func(n *node) { previous.Outputs[e.key.Text] = n.Value(false) }})
			}
		}})
	return previous
}

// storeEarlierRuns puts the scenario's state and previous run in the records.
func (s *simulation) storeEarlierRuns(ctx context.Context, run *record.Run) error {
	for _, name := range s.scenario.State.Keys() {
		value, _ := s.scenario.State.Get(name)
		document, _ := template.ToJSON(value) // it holds only what YAML can
		s.records.state[run.Workflow][name] = &record.StateEntry{Value: document, Revision: "given"}
	}
	given := s.scenario.Previous
	if given == nil {
		return nil
	}
	target, err := s.find(ctx, run.Workflow)
	if err != nil {
		return err
	}
	previous := record.Run{ID: previousID, Workflow: run.Workflow, Version: run.Version, State: record.Success}
	previous.LogicalDate, err = target.LogicalDate(launch.Options{Date: given.Date, Logical: run.LogicalDate.Add(-24 * time.Hour)})
	if err != nil {
		return err
	}
	if tick, ok := tickOn(target, previous.LogicalDate, true); ok {
		options := launch.ForTick(record.Scheduled, tick, tick.Due)
		previous.LogicalDate = options.Logical
		previous.Cause = options.Cause
	}
	previous.CreatedAt = run.CreatedAt
	previous.StartedAt = previous.AsOf()
	previous.EndedAt = previous.StartedAt
	params := target.DefaultParams()
	overlay(params, given.Params)
	previous.Params, err = s.pack(ctx, previousID, params)
	if err != nil {
		return err
	}
	s.records.runs[previousID] = previous
	for _, task := range target.Tasks {
		row := record.Task{TaskID: record.TaskID{Run: previousID, Task: task.Name, Item: record.Whole}, State: record.Success}
		row.Output, err = s.pack(ctx, previousID, given.Outputs[task.Name])
		if err != nil {
			return err
		}
		s.records.tasks[row.TaskID] = row
	}
	return nil
}

func (r *records) State(_ context.Context, workflow string) (record.StateEntries, error) {
	return maps.Clone(r.state[workflow]), nil
}

// LastSuccess knows only the run that the scenario gives.
func (r *records) LastSuccess(_ context.Context, run *record.Run) (uuid.UUID, error) {
	if _, given := r.runs[previousID]; given && run.ID == runID {
		return previousID, nil
	}
	return uuid.Nil, store.ErrNotFound
}

func (s *simulation) remembered(workflow string) *template.Dict {
	remembered := template.NewDict()
	state := s.records.state[workflow].Values()
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if state[name].Run == s.run {
			value, _ := template.FromJSON(state[name].Value) // the evaluator wrote it
			remembered.Set(name, value)
		}
	}
	return remembered
}

// compareRemembered takes an empty mapping to mean that nothing is remembered.
func compareRemembered(want, got *template.Dict) []difference {
	if want.Len() == 0 && got.Len() > 0 {
		return []difference{{"remembered", "nothing", show(got)}}
	}
	return match("remembered", want, got)
}
