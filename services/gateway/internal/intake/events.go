package intake

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/eval"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
	"github.com/sluice-workflows/sluice/services/gateway/internal/stream"
)

const (
	// PublishAction is what the audit log calls publishing, over HTTP or NATS.
	PublishAction = "Publish events"
	// brokerActor stands in the audit log for all who publish over NATS, which does not say who did.
	brokerActor       = "NATS"
	triggerRetryDelay = 2 * time.Second
)

// Events stores the events that other systems send, and starts the runs that they ask for by name.
type Events struct {
	Targets   *Targets
	Inbox     *store.Inbox
	Evaluator *eval.Evaluator
	Bus       *events.Bus
	Log       *slog.Logger
}

// Publish stores events, and who published them, in one transaction.
func (e *Events) Publish(ctx context.Context, all []store.Event, audit store.AuditEntry) (api.Intake, error) {
	tx := e.begin()
	if err := tx.add(ctx, all); err != nil {
		return api.Intake{}, err
	}
	tx.audit(audit, all)
	done := api.Intake{Accepted: len(all) - len(tx.DeadLetters)}
	for _, dead := range tx.DeadLetters {
		done.Refused = append(done.Refused, fmt.Sprintf("event %s: %s", dead.EventID, dead.Reason))
	}
	return done, tx.commit(ctx)
}

// Replay tries a dead letter's event again, with the workflow as it is now.
func (e *Events) Replay(ctx context.Context, dead store.DeadLetter) error {
	all, err := ParseEvents(nil, dead.Message)
	if dead.EventID == "" || err != nil {
		return refusal.Invalid("it is not an event that Sluice can take, so its sender must send it again: %s", dead.Reason)
	}
	all[0].ReceivedAt = dead.ReceivedAt
	tx := e.begin()
	if err := tx.replay(ctx, dead.Workflow, all[0]); err != nil {
		return err
	}
	if len(tx.DeadLetters) > 0 {
		return refusal.Invalid("%s", tx.DeadLetters[0].Reason)
	}
	return tx.commit(ctx)
}

// Consume stores what is published to the trigger stream, until ctx ends.
func (e *Events) Consume(ctx context.Context) {
	stream.Consumer{Name: "trigger", Bus: e.Bus, Log: e.Log, Declare: e.Bus.DeclareTriggers, Store: e.storeMessages}.Run(ctx)
}

func (e *Events) storeMessages(ctx context.Context, messages []jetstream.Msg) error {
	tx := e.begin()
	for _, message := range messages {
		all, err := ParseEvents(message.Headers(), message.Data())
		if err != nil {
			tx.DeadLetters = append(tx.DeadLetters, store.DeadLetter{Reason: fmt.Sprintf("on %s: %v", message.Subject(), err), Message: withHeaders(message)})
			continue
		}
		err = tx.add(ctx, all)
		if store.Unavailable(err) {
			return err
		}
		if err != nil {
			// It needs the artifact store or a newer gateway, and the others need not wait for that.
			e.Log.Warn("left a trigger in its stream for now", "subject", message.Subject(), "error", err)
			_ = message.NakWithDelay(triggerRetryDelay)
			continue
		}
		tx.audit(store.AuditEntry{Actor: brokerActor, Address: message.Subject(), Action: PublishAction}, all)
	}
	return tx.commit(ctx)
}

// RequestedWorkflow returns the workflow that an event asks to run, if it asks for one by name.
func RequestedWorkflow(event store.Event) (id string, ok bool) {
	if event.Type != events.TypeRunRequest {
		return "", false
	}
	request, err := runRequestOf(event)
	return request.Workflow, err == nil
}

// withHeaders keeps a message's headers with it, since in binary mode they are most of it.
func withHeaders(message jetstream.Msg) []byte {
	var text bytes.Buffer
	if len(message.Headers()) > 0 {
		_ = http.Header(message.Headers()).Write(&text)
		text.WriteString("\r\n")
	}
	return append(text.Bytes(), message.Data()...)
}
