package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A fileEvent is the CloudEvent of a file's run.
type fileEvent struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Subject     string    `json:"subject"`
	Time        time.Time `json:"time"`
	Data        struct {
		File json.RawMessage `json:"file"`
	} `json:"data"`
}

// FileEvent makes the event of a file that a trigger's pattern has matched, from the file's value.
// It is never published or stored among the events, so those of its type that are there have come from outside.
func FileEvent(files workflow.WatchedFiles, file json.RawMessage, now time.Time) (store.Event, error) {
	var named struct{ Name string }
	if err := json.Unmarshal(file, &named); err != nil {
		return store.Event{}, err
	}
	event := fileEvent{SpecVersion: "1.0", ID: uuid.NewString(), Source: sourceOf(files), Type: workflow.FileArrived, Subject: named.Name, Time: now.UTC()}
	event.Data.File = file
	document, err := json.Marshal(event)
	return store.Event{Source: event.Source, ID: event.ID, Type: event.Type, ReceivedAt: now, Document: document}, err
}

// sourceOf has a hash, since a pattern may be longer than an event's source.
func sourceOf(files workflow.WatchedFiles) string {
	return "/sluice/files/" + uuid.NewSHA1(uuid.Nil, []byte(files.String())).String()
}

// takes reports whether an event is one of an entry's, before its `where`.
func takes(trigger *workflow.Trigger, event store.Event) bool {
	return trigger.Event == event.Type && (trigger.Files == nil || event.Source == sourceOf(trigger.Files.WatchedFiles))
}

// fileNameOf is empty unless the entry that takes the event is one for files.
func fileNameOf(trigger *workflow.Trigger, event store.Event) string {
	if trigger.Files == nil {
		return ""
	}
	var parsed fileEvent
	_ = json.Unmarshal(event.Document, &parsed) // FileEvent has written it
	return parsed.Subject
}

// WithFile adds a file to the options of a run that is started by hand, which must have an ID.
// The trigger's `where` does not apply, and its date and params only where none are asked for.
func (e *Evaluator) WithFile(ctx context.Context, target launch.Target, files *workflow.FileTrigger, file json.RawMessage, asked launch.Options) (launch.Options, error) {
	event, err := FileEvent(files.WatchedFiles, file, asked.Now)
	if err != nil {
		return asked, err
	}
	trigger := target.On[slices.IndexFunc(target.On, func(t workflow.Trigger) bool { return t.Files == files })]
	trigger.Where = ""
	own, err := e.runOptions(ctx, target, &trigger, event)
	if err != nil {
		return asked, launch.Refuse("on: %w", err)
	}
	asked.Date = cmp.Or(asked.Date, own.Date)
	asked.Cause = own.Cause
	given, isObject := asked.Params.(*template.Dict)
	if merged, _ := own.Params.(*template.Dict); merged != nil && (isObject || asked.Params == nil) {
		for _, name := range given.Keys() {
			value, _ := given.Get(name)
			merged.Set(name, value)
			asked.Cause.TrustedParams = slices.DeleteFunc(asked.Cause.TrustedParams, func(trusted string) bool { return trusted == name })
		}
		asked.Params = merged
	}
	asked.Cause.Event, err = e.Artifacts.Pack(ctx, asked.ID, event.Document)
	return asked, err
}
