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
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

// Deliver offers an event to a workflow's `on`, and adds what comes of it to in: a run for the
// first entry that takes it, a dead letter if an entry fails, or nothing. Its error is an outage.
func (e *Evaluator) Deliver(ctx context.Context, target launch.Target, event store.Event, in *store.Intake) error {
	event = asSeenBy(target.Workflow, event)
	for i := range target.On {
		trigger := &target.On[i]
		if !takes(trigger, event) {
			continue
		}
		options, err := e.runOptions(ctx, target, trigger, event)
		if options != nil {
			err = e.StartFor(ctx, target, event, *options, in)
		} else if err == nil {
			continue
		}
		failedToStart := options != nil && err != nil && !errors.As(err, new(launch.RefusedError))
		if ctx.Err() != nil || failedToStart || secret.IsStoreDown(err) {
			return errors.Join(ctx.Err(), err)
		}
		if err != nil {
			in.DeadLetters = append(in.DeadLetters, store.DeadLetter{
				Workflow: target.ID, EventID: event.ID, EventType: event.Type, Reason: err.Error(), Message: event.Document,
			})
		}
		return nil
	}
	return nil
}

// runOptions returns nil for an event that the entry's condition rejects.
func (e *Evaluator) runOptions(ctx context.Context, target launch.Target, trigger *workflow.Trigger, event store.Event) (_ *launch.Options, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in the scheduler: %v", fault)
		}
	}()
	file := fileNameOf(trigger, event)
	run := record.Run{Workflow: target.ID, LogicalDate: event.ReceivedAt, Cause: record.Cause{Event: record.Value{JSON: event.Document}, File: file}}
	own := e.Scope(&engine.View{Run: run, Workflow: target.Workflow, Uses: &trigger.Uses}, time.Now())
	c, err := e.Resolver.Context(ctx, record.AttemptID{TaskID: record.TaskID{Item: record.Whole}}, &own)
	if err != nil {
		return nil, err
	}
	var mask secret.Mask
	scope.GuardVariables(c, &mask)
	defer func() { err = mask.RedactError(err) }()
	if trigger.Where != "" {
		if holds, err := trigger.Where.Holds(c, nil); !holds {
			return nil, withKey("where", err)
		}
	}
	written, err := object(trigger.Fields)
	if err != nil {
		return nil, err
	}
	var spec workflow.TriggerSpec
	if err := workflow.TriggerKind.Render(&spec, written, c, ""); err != nil {
		return nil, err
	}
	cause, err := describeParams(written, spec.Params, c, &mask)
	cause.File = file
	return &launch.Options{Params: spec.Params, Date: spec.LogicalDate, Cause: cause}, err
}

// StartFor adds to in the run that an event asks for, in the event's trace. The same
// source and id start a workflow once.
func (e *Evaluator) StartFor(ctx context.Context, target launch.Target, event store.Event, options launch.Options, in *store.Intake) (err error) {
	// A limit on depth alone would not do, since each run of a loop may start several.
	if slices.Contains(event.Lineage, target.ID) {
		return launch.Refuse("a run of %s led to this event, so starting another would be a loop; leave such events out with `where`", target.ID)
	}
	options.ID = uuid.Must(uuid.NewV7())
	options.Kind = record.ByEvent
	options.Now = time.Now()
	options.Logical = event.ReceivedAt
	options.Cause.EventID = event.ID
	options.Cause.EventSeq = event.Seq
	options.Cause.Depth = event.Depth
	options.Cause.Lineage = event.Lineage
	options.Cause.Event, err = e.Artifacts.Pack(ctx, options.ID, event.Document)
	if err != nil {
		return err
	}
	var attributes struct{ Traceparent string }
	_ = json.Unmarshal(event.Document, &attributes) // without one, the run has a trace of its own
	run, err := target.NewRun(telemetry.WithParent(ctx, attributes.Traceparent), e.Artifacts, options)
	if err == nil && event.Depth >= relayedDepth {
		err = e.loops.admit(&run)
	}
	if err == nil {
		key, _ := json.Marshal([]string{event.Source, event.ID})
		in.Runs = append(in.Runs, store.Submission{Run: run, Key: "\nevent " + uuid.NewSHA1(uuid.Nil, key).String()}) // no header has a line break
	}
	return err
}
