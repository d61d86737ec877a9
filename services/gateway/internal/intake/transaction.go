package intake

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
)

// A transaction gathers what some events lead to, to store it all at once.
type transaction struct {
	service *Events
	store.Intake
	// targets looks each workflow up once, also one that does not exist.
	targets map[string]func() (launch.Target, error)
}

func (e *Events) begin() *transaction {
	return &transaction{service: e, targets: map[string]func() (launch.Target, error){}}
}

// audit has the transaction record who published the events.
func (tx *transaction) audit(entry store.AuditEntry, all []store.Event) {
	if len(all) > 0 {
		entry.Target = all[0].ID
		entry.Detail = texttable.Count(len(all), "event") + ", the first of type " + all[0].Type
		tx.Audit = append(tx.Audit, entry)
	}
}

// add starts the runs that events ask for by name. It only stores the others: each
// workflow's scheduler matches them against its `on`. Its error is an outage.
func (tx *transaction) add(ctx context.Context, all []store.Event) error {
	for _, event := range all {
		if event.Type != events.TypeRunRequest {
			tx.Events = append(tx.Events, event)
			continue
		}
		err := tx.startRequested(ctx, event)
		refused := errors.As(err, new(launch.RefusedError)) || errors.As(err, new(refusal.Error))
		damaged := errors.As(err, new(store.UnreadableError)) && !record.IsTooNew(err)
		if refused || damaged {
			tx.DeadLetters = append(tx.DeadLetters, store.DeadLetter{EventID: event.ID, EventType: event.Type, Reason: err.Error(), Message: event.Document})
		} else if err != nil {
			return err
		}
	}
	return nil
}

func runRequestOf(event store.Event) (request events.RunRequest, err error) {
	var carrier struct{ Data json.RawMessage }
	_ = json.Unmarshal(event.Document, &carrier) // without data, the next step says so
	decoder := json.NewDecoder(bytes.NewReader(carrier.Data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil || request.Workflow == "" {
		return request, launch.Refuse(`its data must be an object with "workflow", and may have "params" and "logical_date": %w`, cmp.Or(err, errors.New("it names no workflow")))
	}
	return request, nil
}

func (tx *transaction) startRequested(ctx context.Context, event store.Event) error {
	request, err := runRequestOf(event)
	if err != nil {
		return err
	}
	if tx.targets[request.Workflow] == nil {
		tx.targets[request.Workflow] = sync.OnceValues(func() (launch.Target, error) { return tx.service.Targets.Current(ctx, request.Workflow) })
	}
	target, err := tx.targets[request.Workflow]()
	if err != nil {
		return err
	}
	options := launch.Options{Date: request.LogicalDate}
	options.Params, err = launch.ParseParams(request.Params)
	if err != nil {
		return err
	}
	event.ReceivedAt = cmp.Or(event.ReceivedAt, time.Now())
	return tx.service.Evaluator.StartFor(ctx, target, event, options, &tx.Intake)
}

func (tx *transaction) commit(ctx context.Context) error {
	wakes, err := tx.service.Inbox.SaveIntake(ctx, &tx.Intake)
	if err != nil {
		return err
	}
	tx.service.Bus.Wake(wakes)
	if len(tx.Events) > 0 {
		tx.service.Bus.NotifySchedulers()
	}
	for _, dead := range tx.DeadLetters {
		tx.service.Log.Warn("a message went to the dead letters", "event", dead.EventID, "reason", dead.Reason)
	}
	return nil
}

func (tx *transaction) replay(ctx context.Context, workflow string, event store.Event) error {
	if workflow == "" {
		return tx.add(ctx, []store.Event{event})
	}
	target, err := tx.service.Targets.Current(ctx, workflow)
	if err != nil {
		return err
	}
	return tx.service.Evaluator.Deliver(ctx, target, event, &tx.Intake)
}
