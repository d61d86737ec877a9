package system

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// overhear subscribes to everything, as someone with access to the broker could.
func (d *deployment) overhear() *nats.Subscription {
	spy := must(nats.Connect(d.broker.ClientURL()))
	d.t.Cleanup(spy.Close)
	defer func() { _ = spy.Flush() }()
	return must(spy.SubscribeSync(">"))
}

func TestMessagesAndRepliesMatchTheirSchemas(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner", "sql-executor")
	overheard := d.overhear()
	run := d.expect(d.begin(`
params: {n: 1}
tasks:
  query: {type: sql, connection: local, sql: "SELECT {{ params.n }} AS n"}
  each: {type: shell, for_each: "{{ tasks.query.output.rows }}", command: "echo {{ item.N }}; exit 1"}
  never: {type: echo, needs: each}`), record.Failed)

	compiler := jsonschema.NewCompiler()
	conforms := func(schema string, document []byte) {
		t.Helper()
		if err := compiler.MustCompile("../../schemas/" + schema).Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(document)))); err != nil {
			t.Errorf("%s\n%v", document, err)
		}
	}
	_, reply := d.request("GET", "/runs/"+run.ID.String(), "")
	conforms("openapi.json#/components/schemas/Run", []byte(reply))

	seen := map[string]bool{}
	for !seen["sluice.run.failed.v1"] {
		message := must(overheard.NextMsg(waitTimeout))
		if !strings.HasPrefix(message.Subject, "sluice.") && message.Header.Get("Content-Type") == "" {
			continue // JetStream's own
		}
		var e event.Event
		if err := json.Unmarshal(message.Data, &e); err != nil || e.Validate() != nil {
			t.Fatalf("not a CloudEvent: %s", message.Data)
		}
		conforms("events.schema.json", message.Data)
		seen[e.Type()] = true
	}
	for _, want := range []string{
		events.TypeWake, events.CommandType(1), events.TypeReport, events.TypeReportReply, events.TypeLog, events.TypeLookup, events.TypeLookupReply,
		"sluice.run.started.v1", "sluice.task.succeeded.v1", "sluice.task.failed.v1", "sluice.task.upstream_failed.v1",
	} {
		if !seen[want] {
			t.Errorf("no %s was sent", want)
		}
	}
}
