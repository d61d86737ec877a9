// Package state shows what workflows remember, and lets operators set and reset that, and watermarks too.
package state

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/redact"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

// A Manager is safe for concurrent use.
type Manager struct {
	Memory    *store.Memory
	Workflows *store.Workflows
	Runs      *store.Runs
}

// A snapshot is a workflow's definition and its entries.
type snapshot struct {
	workflow *workflow.Workflow
	version  string
	entries  record.StateEntries
}

func (m *Manager) read(ctx context.Context, id string) (s snapshot, err error) {
	s.version, err = m.versionOf(ctx, id)
	if err != nil {
		return s, refusal.OrNoWorkflow(ctx, m.Workflows, id, err)
	}
	s.workflow, err = m.Workflows.Definition(ctx, s.version)
	if err != nil {
		return s, err
	}
	s.entries, err = m.Memory.State(ctx, id)
	return s, err
}

// versionOf takes that of the latest run for a workflow that is not deployed, as after `sluice run`.
func (m *Manager) versionOf(ctx context.Context, id string) (string, error) {
	deployed, err := m.Workflows.Workflow(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return deployed.Version, err
	}
	runs, err := m.Runs.List(ctx, store.RunFilter{Workflow: id, Limit: 1}, store.NoTasks)
	if err != nil {
		return "", err
	}
	if len(runs) == 0 {
		return "", store.ErrNotFound
	}
	return runs[0].Version, nil
}

// Show returns a workflow's state as the caller may see it.
func (m *Manager) Show(ctx context.Context, id string) (api.State, error) {
	shown := api.State{Values: []api.StateValue{}, Watermarks: []api.TaskWatermark{}}
	s, err := m.read(ctx, id)
	if err != nil {
		return shown, err
	}
	redactor, err := redact.For(ctx, m.Workflows, &record.Run{Workflow: id, Version: s.version})
	if err != nil {
		return shown, err
	}
	values := s.entries.Values()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		entry := values[name]
		shown.Values = append(shown.Values, api.StateValue{
			Name: name, Value: redactor.StateValue(entry), Hidden: redactor.HidesState(entry),
			SetAt: api.NewTime(entry.WrittenAt), SetBy: entry.SetBy, Run: runOf(entry), Task: entry.Task,
		})
	}
	for _, task := range s.workflow.Tasks {
		if task.HasWatermark {
			shown.Watermarks = append(shown.Watermarks, describeWatermark(task.Name, s.entries[record.WatermarkName(task.Name)], redactor))
		}
	}
	return shown, nil
}

func describeWatermark(task string, entry *record.StateEntry, redactor *redact.Redactor) api.TaskWatermark {
	shown := api.TaskWatermark{Task: task, Tables: []record.Watermark{}}
	if entry == nil {
		return shown
	}
	shown.Run = runOf(entry)
	shown.Hidden = redactor.HidesState(entry)
	if entry.Override != nil {
		shown.Pending = &api.PendingWatermark{Reset: entry.Override.Value == "", SetBy: entry.SetBy}
	}
	if shown.Hidden {
		return shown
	}
	if entry.Override != nil {
		shown.Pending.Value = entry.Override.Value
	}
	var tables []record.Watermark
	_ = json.Unmarshal(entry.Value, &tables) // it is empty until the task has succeeded
	shown.Tables = append(shown.Tables, tables...)
	return shown
}

func runOf(entry *record.StateEntry) *uuid.UUID {
	if entry.Run == uuid.Nil {
		return nil
	}
	return &entry.Run
}
