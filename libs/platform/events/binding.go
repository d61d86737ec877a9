package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// An Event is one of Sluice's own CloudEvents, whose data is JSON.
type Event struct {
	Type string `json:"type"`
	// ID defaults to a new one.
	ID string `json:"id"`
	// Time defaults to now.
	Time time.Time `json:"time"`
	// Traceparent is the trace context in which the event began, if it has one.
	Traceparent string `json:"traceparent,omitempty"`
	// Data is nil when DataRef gives its key in the artifact store.
	DataRef string `json:"dataref,omitempty"`
	Data    any    `json:"data,omitempty"`
}

// An envelope is an event in the structured mode, so that one pass writes it with its data.
type envelope struct {
	SpecVersion     string `json:"specversion"`
	Source          string `json:"source"`
	DataContentType string `json:"datacontenttype"`
	Event
}

// structured marks a message as a whole CloudEvent in JSON, which both the
// released NATS binding and the draft of the next one accept. It is never changed.
var structured = nats.Header{"Content-Type": {"application/cloudevents+json"}}

// Structured returns e as this bus sends it, and the source that it has.
func (b *Bus) Structured(e Event) (document []byte, source string, err error) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time = e.Time.UTC()
	if e.ID == "" {
		e.ID = nuid.Next()
	}
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false) // escaping could make a value six times its checked size
	if err := encoder.Encode(&envelope{"1.0", b.source, "application/json", e}); err != nil {
		return nil, "", fmt.Errorf("encode %s: %w", e.Type, err)
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), b.source, nil
}

func (b *Bus) message(subject string, e Event) (*nats.Msg, error) {
	document, _, err := b.Structured(e)
	return &nats.Msg{Subject: subject, Header: structured, Data: document}, err
}

// Parse reads an event of any type, with its data into what data points to. Given nil, it skips the data.
func Parse(payload []byte, data any) (Event, error) {
	if data == nil {
		data = new(json.RawMessage)
	}
	e := Event{Data: data}
	if err := record.Unmarshal(payload, &e); err != nil {
		return e, fmt.Errorf("not one of Sluice's events: %w", err)
	}
	return e, nil
}

// Decode is Parse for an event that must have that type.
func Decode(payload []byte, eventType string, data any) (Event, error) {
	e, err := Parse(payload, data)
	if e.Type != eventType && (err == nil || e.Type != "") {
		return e, fmt.Errorf("expected a %s event, not %q", eventType, e.Type)
	}
	return e, err
}
