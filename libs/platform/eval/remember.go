package eval

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
)

// A stateWriter works out what one task's success adds to the state.
type stateWriter struct {
	job *engine.Job
	now time.Time
	// stored is the state as it is now, and read as the task saw it.
	stored, read record.StateEntries
	answer       engine.Answer
}

func (e *Evaluator) remember(ctx context.Context, job *engine.Job, c *template.Context, mask *secret.Mask, now time.Time) (engine.Answer, error) {
	stored, err := e.Records.State(ctx, job.Run.Workflow)
	if err != nil {
		return engine.Answer{}, asOutage(err)
	}
	w := &stateWriter{job: job, now: now, stored: stored}
	if job.Reading != nil {
		w.read = job.Reading.State
	}
	output, err := e.ownOutput(ctx, job)
	if err != nil {
		return engine.Answer{}, err
	}
	if job.Task.HasWatermark {
		w.addWatermarks(output)
	}
	// A run that verifies leaves out the tasks that would use what a cursor has passed.
	if job.Task.Remember == nil || job.Run.Kind == record.Verifying {
		return w.answer, nil
	}
	mask.Conceal(job.Row.Privacy.Concealed...)
	c.Names["output"] = output
	if err := w.addValues(c, mask); err != nil {
		return engine.Answer{}, fmt.Errorf("%w\nThe task's work is done, but nothing was remembered", err)
	}
	return w.answer, nil
}

// ownOutput is nil if nothing reads it.
func (e *Evaluator) ownOutput(ctx context.Context, job *engine.Job) (_ template.Value, err error) {
	isRead := job.Task.HasWatermark || job.Task.Remember != nil && job.Task.Remember.ReadsOutput
	if !isRead {
		return nil, nil
	}
	own := record.Upstream{Type: job.Task.Type, Mapped: job.Task.ForEach != nil, Output: job.Row.Output}
	if job.Row.ItemCount > 0 && own.Output.IsZero() {
		own.Output, err = e.collect(ctx, &job.Row)
		if err != nil {
			return nil, err
		}
	}
	return e.Resolver.Output(ctx, own)
}

func (w *stateWriter) newEntry(value []byte) *record.StateEntry {
	run := &w.job.Run
	return &record.StateEntry{
		Value: value, Run: run.ID, Task: w.job.Task.Name, AsOf: run.AsOf(), WrittenAt: w.now,
		Revision: fmt.Sprintf("%s/%s/%d", run.ID, w.job.Task.Name, w.now.UnixMicro()),
		Privacy:  record.Privacy{Sensitive: w.job.Privacy.Sensitive},
	}
}

func (w *stateWriter) write(name string, entry *record.StateEntry) {
	w.answer.State = append(w.answer.State, record.StateWrite{Workflow: w.job.Run.Workflow, Name: name, Replaces: w.stored.RevisionOf(name), Entry: entry})
}

// addWatermarks notes those in the output, for operators to see. An override stays until a success has used it.
func (w *stateWriter) addWatermarks(output template.Value) {
	document, _ := json.Marshal(watermarksIn(output)) // they are text
	entry := w.newEntry(document)
	entry.AsOf = w.now // a task reads its source as it is now, whatever its run's date
	name := record.WatermarkName(w.job.Task.Name)
	if stored := w.stored[name]; stored != nil && stored.Override != nil {
		used := w.job.Reading.WatermarkOverride(w.job.Task.Name)
		if used == nil || used.ID != stored.Override.ID {
			entry.Override = stored.Override
			entry.SetBy = stored.SetBy
		}
	}
	w.write(name, entry)
}

func watermarksIn(output template.Value) (marks []record.Watermark) {
	if list, ok := output.(*template.List); ok {
		for _, item := range list.Items() {
			marks = append(marks, watermarksIn(item)...)
		}
		return marks
	}
	var table struct {
		Table     string
		Watermark json.RawMessage
	}
	document, _ := template.ToJSON(output) // it was read from JSON
	if err := json.Unmarshal(document, &table); err != nil || table.Table == "" {
		return nil // the item was skipped
	}
	mark := record.Watermark{Table: table.Table}
	if string(table.Watermark) != "null" {
		mark.Value = strings.Trim(string(table.Watermark), `"`)
	}
	return []record.Watermark{mark}
}

func (w *stateWriter) addValues(c *template.Context, mask *secret.Mask) error {
	written, err := object(w.job.Task.Remember.Values)
	if err != nil {
		return err
	}
	after := record.StateEntries{}
	maps.Copy(after, w.stored)
	for _, name := range written.Keys() {
		source, _ := written.Get(name)
		entry, err := w.render(source, c, mask)
		if err != nil {
			return withKey("remember."+name, err)
		}
		ignored := w.whyIgnored(name, entry)
		if ignored != "" && w.continues(name, entry) {
			ignored = ""
			entry.AsOf = w.stored[name].AsOf.Add(time.Microsecond) // so that no rerun of the stored value's run undoes it
		}
		w.answer.Remembered = append(w.answer.Remembered, record.Remembered{Name: name, Entry: entry, Ignored: ignored})
		if ignored == "" {
			linked := *entry
			linked.Replaced = w.replaced(name)
			after[name] = &linked
			w.write(name, &linked)
		}
	}
	if after.Size() > record.MaxState {
		return fmt.Errorf("remember: the workflow's state would be %w; keep more in a table, or reset the names that are no longer used", errStateTooLarge)
	}
	return nil
}

var errStateTooLarge = fmt.Errorf("over the limit of %d KiB", record.MaxState>>10)

func (w *stateWriter) render(source template.Value, c *template.Context, mask *secret.Mask) (*record.StateEntry, error) {
	value, err := template.RenderTree(source, c)
	if err != nil {
		return nil, err
	}
	document, err := template.ToJSON(value)
	if err != nil {
		return nil, err
	}
	if len(document) > record.MaxState {
		return nil, fmt.Errorf("the value is %w; keep it in a table", errStateTooLarge)
	}
	entry := w.newEntry(document)
	entry.Dates = template.DatesIn(value)
	entry.Untrusted = c.IsOutside(source, value)
	entry.Privacy.Concealed = mask.ConcealedIn(document)
	return entry, mask.Check(document)
}

// replaced is the stored entry, with no more of its history than the tasks of this run may need.
func (w *stateWriter) replaced(name string) *record.StateEntry {
	stored := w.stored[name]
	switch {
	case stored == nil:
		return nil
	case stored.Run != w.job.Run.ID:
		alone := *stored
		alone.Replaced = nil
		return &alone
	case stored.Task == w.job.Task.Name:
		return stored.Replaced
	default:
		return stored
	}
}
