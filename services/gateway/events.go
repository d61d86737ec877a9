package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
	"github.com/sluice-workflows/sluice/services/gateway/internal/envelope"
)

const (
	maxBatchSize  = 16_000_000
	publishEvents = "Publish events"
	// brokerActor stands in the audit log for all who publish over NATS, which does not say who did.
	brokerActor       = "NATS"
	triggerRetryDelay = 2 * time.Second
)

type eventsInput struct {
	RawBody []byte `contentType:"application/cloudevents+json" doc:"A CloudEvent in structured or binary mode, or a batch."`
	header  http.Header
}

// Resolve implements huma.Resolver. In binary mode, any header may be an attribute.
func (in *eventsInput) Resolve(ctx huma.Context) []error {
	in.header = http.Header{}
	ctx.EachHeader(in.header.Add)
	return nil
}

// postEvents refuses what is not an event, since its sender is there to be told.
func (g *gateway) postEvents(ctx context.Context, in *eventsInput) (*reply[api.Intake], error) {
	all, err := envelope.Open(in.header, in.RawBody)
	if errors.Is(err, envelope.ErrTooLarge) {
		return nil, huma.NewError(http.StatusRequestEntityTooLarge, err.Error())
	}
	if err != nil {
		return nil, huma.Error400BadRequest(err.Error())
	}
	if caller := access.From(ctx); !caller.May(access.Trigger, "") && !onlyRequestsWithin(caller, all) {
		return nil, g.forbid(ctx, access.Trigger)
	}
	intake := g.newIntake()
	if err := intake.add(ctx, all); err != nil {
		return nil, err
	}
	deedOf(ctx).settled = true
	intake.note(deedOf(ctx).Deed, all)
	done := api.Intake{Accepted: len(all) - len(intake.Dead)}
	for _, dead := range intake.Dead {
		done.Refused = append(done.Refused, fmt.Sprintf("event %s: %s", dead.EventID, dead.Reason))
	}
	return &reply[api.Intake]{done}, intake.commit(ctx)
}

// onlyRequestsWithin reports whether each event asks by name for a workflow that the caller may start.
// Any other event could start any workflow, or end its waits.
func onlyRequestsWithin(caller *access.Principal, all []store.Event) bool {
	return !slices.ContainsFunc(all, func(event store.Event) bool {
		request, err := runRequestOf(event)
		return event.Type != events.TypeRunRequest || err != nil || !caller.May(access.Trigger, request.Workflow)
	})
}

func (g *gateway) storeTriggers(ctx context.Context, messages []jetstream.Msg) error {
	intake := g.newIntake()
	for _, message := range messages {
		all, err := envelope.Open(message.Headers(), message.Data())
		if err != nil {
			intake.Dead = append(intake.Dead, store.DeadLetter{Reason: fmt.Sprintf("on %s: %v", message.Subject(), err), Message: whole(message)})
		} else if err := intake.add(ctx, all); store.Unavailable(err) {
			return err
		} else if err != nil {
			// It needs the artifact store or a newer gateway, and the others need not wait for that.
			g.log.Warn("left a trigger in its stream for now", "subject", message.Subject(), "error", err)
			_ = message.NakWithDelay(triggerRetryDelay)
			continue
		}
		intake.note(store.Deed{Actor: brokerActor, Address: message.Subject(), Action: publishEvents}, all)
	}
	return intake.commit(ctx)
}

// whole keeps a message's headers with it, since in binary mode they are most of it.
func whole(message jetstream.Msg) []byte {
	var text bytes.Buffer
	if len(message.Headers()) > 0 {
		_ = http.Header(message.Headers()).Write(&text)
		text.WriteString("\r\n")
	}
	return append(text.Bytes(), message.Data()...)
}

// An intake gathers what some events lead to, for one transaction.
type intake struct {
	*gateway
	store.Intake
	// targets looks each workflow up once, also one that does not exist.
	targets map[string]func() (launch.Target, error)
}

func (g *gateway) newIntake() *intake {
	return &intake{gateway: g, targets: map[string]func() (launch.Target, error){}}
}

// note has the transaction record who published the events.
func (in *intake) note(deed store.Deed, all []store.Event) {
	if len(all) > 0 {
		deed.Target, deed.Detail = all[0].ID, texttable.Count(len(all), "event")+", the first of type "+all[0].Type
		in.Deeds = append(in.Deeds, deed)
	}
}

// add starts the runs that events ask for by name. It only stores the others: each
// workflow's scheduler matches them against its `on`. Its error is an outage.
func (in *intake) add(ctx context.Context, all []store.Event) error {
	for _, event := range all {
		if event.Type != events.TypeRunRequest {
			in.Events = append(in.Events, event)
			continue
		}
		err := in.startRequested(ctx, event)
		refused := errors.As(err, new(launch.RefusedError)) || errors.As(err, new(huma.StatusError))
		damaged := errors.As(err, new(store.UnreadableError)) && !isTooNew(err)
		if refused || damaged {
			in.Dead = append(in.Dead, store.DeadLetter{EventID: event.ID, EventType: event.Type, Reason: err.Error(), Message: event.Document})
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

func (in *intake) startRequested(ctx context.Context, event store.Event) error {
	request, err := runRequestOf(event)
	if err != nil {
		return err
	}
	if in.targets[request.Workflow] == nil {
		in.targets[request.Workflow] = sync.OnceValues(func() (launch.Target, error) { return in.target(ctx, request.Workflow) })
	}
	target, err := in.targets[request.Workflow]()
	if err != nil {
		return err
	}
	order := launch.Order{Date: request.LogicalDate}
	order.Params, err = launch.ParseParams(request.Params)
	if err != nil {
		return err
	}
	event.ReceivedAt = cmp.Or(event.ReceivedAt, time.Now())
	return in.doer.StartFor(ctx, target, event, order, &in.Intake)
}

func (in *intake) commit(ctx context.Context) error {
	wakes, err := in.store.Take(ctx, &in.Intake)
	if err != nil {
		return err
	}
	in.bus.Wake(wakes)
	if len(in.Events) > 0 {
		in.bus.PostNews()
	}
	for _, dead := range in.Dead {
		in.log.Warn("a message went to the dead letters", "event", dead.EventID, "reason", dead.Reason)
	}
	return nil
}
