package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/data/watermark"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/auth"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

// byHand begins the caller's entry. It is untrusted as params are, since an operator may not choose files or hosts.
func byHand(ctx context.Context) *record.StateEntry {
	now := time.Now()
	return &record.StateEntry{Revision: uuid.NewString(), WrittenAt: now, AsOf: now, SetBy: auth.From(ctx).Name, Untrusted: true}
}

// Set gives a name a value.
func (m *Manager) Set(ctx context.Context, id, name string, setting api.StateSetting) error {
	s, err := m.read(ctx, id)
	if err != nil {
		return err
	}
	if err := s.checkName(name); err != nil {
		return err
	}
	former := s.entries[name]
	if former == nil {
		former = &record.StateEntry{}
	}
	value, err := valueOf(setting, former)
	if err != nil {
		return err
	}
	entry := byHand(ctx)
	entry.Value, err = template.ToJSON(value)
	if err != nil {
		return refusal.Invalid("%v", err)
	}
	entry.Task = s.writerOf(name)
	entry.Privacy.Sensitive = former.Privacy.Sensitive
	if len(former.Privacy.Concealed) > 0 {
		entry.Privacy.Concealed = record.MergeConcealed(nil, template.Texts(value)) // it takes the place of a secret
	}
	if isText(former.Value) && isText(entry.Value) {
		entry.Dates = former.Dates
	}
	s.entries[name] = entry
	if s.entries.Size() > record.MaxState {
		return refusal.Invalid("with this value the workflow's state would be over the limit of %d KiB", record.MaxState>>10)
	}
	return m.Memory.SetState(ctx, id, name, entry)
}

func isText(document json.RawMessage) bool { return len(document) > 0 && document[0] == '"' }

func valueOf(setting api.StateSetting, former *record.StateEntry) (template.Value, error) {
	if (setting.Text == nil) == (len(setting.Value) == 0) {
		return nil, refusal.Invalid("give either value or text")
	}
	if setting.Text == nil {
		value, err := template.FromJSON(setting.Value)
		if err != nil {
			return nil, refusal.Invalid("value: %v", err)
		}
		return value, nil
	}
	text := *setting.Text
	staysText := isText(former.Value) && !strings.HasPrefix(text, `"`)
	if value, err := template.FromJSON([]byte(text)); err == nil && !staysText {
		return value, nil
	}
	return text, nil
}

// writerOf names the first task that remembers a name, if any does.
func (s *snapshot) writerOf(name string) string {
	for _, task := range s.workflow.Tasks {
		if task.Remember == nil {
			continue
		}
		var values map[string]json.RawMessage
		_ = json.Unmarshal(task.Remember.Values, &values) // it is an object
		if values[name] != nil {
			return task.Name
		}
	}
	return ""
}

func (s *snapshot) checkName(name string) error {
	task := s.workflow.Task(name)
	isValue := s.writerOf(name) != "" || s.entries[name] != nil
	if task != nil && task.HasWatermark && !isValue {
		return refusal.Invalid("%s is a task with a watermark, and no name in the state; use --set-watermark or --reset-watermark", name)
	}
	if err := workflow.CheckStateName(name); err != nil {
		return refusal.Invalid("%v", err)
	}
	return nil
}

// Reset makes a name unset. Its entry stays, so that a run which is under way does not bring the value back.
func (m *Manager) Reset(ctx context.Context, id, name string) error {
	s, err := m.read(ctx, id)
	if err != nil {
		return err
	}
	if err := s.checkName(name); err != nil {
		return err
	}
	if s.entries[name] == nil && s.writerOf(name) == "" {
		return refusal.NotFound("the state of %s has no %q%s", id, name, tasks.Suggest(name, slices.Sorted(maps.Keys(s.entries.Values()))))
	}
	return m.Memory.SetState(ctx, id, name, byHand(ctx))
}

// SetWatermark has a task read from a value, until it has succeeded with that.
func (m *Manager) SetWatermark(ctx context.Context, id, task, value string) error {
	if _, err := watermark.Parse(value); err != nil {
		return refusal.Invalid("%v", err)
	}
	return m.override(ctx, id, task, value)
}

// ResetWatermark has a task read all rows, until it has succeeded with that.
func (m *Manager) ResetWatermark(ctx context.Context, id, task string) error {
	return m.override(ctx, id, task, "")
}

func (m *Manager) override(ctx context.Context, id, task, value string) error {
	s, err := m.read(ctx, id)
	if err != nil {
		return err
	}
	definition := s.workflow.Task(task)
	if definition == nil {
		return refusal.NoTask(s.workflow, task)
	}
	if !definition.HasWatermark {
		return refusal.Invalid("task %s has no watermark", task)
	}
	name := record.WatermarkName(task)
	entry := byHand(ctx)
	entry.Task = task
	entry.Override = &record.WatermarkOverride{ID: entry.Revision, Value: value}
	if last := s.entries[name]; last != nil {
		entry.Value = last.Value
		entry.Run = last.Run
		entry.Privacy = last.Privacy
	}
	if err := checkKind(value, entry.Value); err != nil {
		return err
	}
	return m.Memory.SetState(ctx, id, name, entry)
}

// checkKind refuses a number for a watermark that is a time, and the reverse. The task would fail until it was set again.
func checkKind(value string, last json.RawMessage) error {
	wanted, _ := watermark.Parse(value) // it has been checked, unless it is a reset
	var tables []record.Watermark
	_ = json.Unmarshal(last, &tables) // it is empty until the task has succeeded
	for _, table := range tables {
		known, err := watermark.Parse(table.Value)
		differs := (known.Kind == watermark.Number) != (wanted.Kind == watermark.Number)
		if value != "" && err == nil && differs {
			return refusal.Invalid("the watermark of %s is %s, so it cannot be set to %s", table.Table, table.Value, value)
		}
	}
	return nil
}
