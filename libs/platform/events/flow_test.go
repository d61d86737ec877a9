package events

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
)

func FuzzAFlowSurvivesItsHeader(f *testing.F) {
	f.Add(-3, "nightly", "erp+warehouse")
	f.Add(0, "", "a/b %zz\r\nNats-Msg-Id: 1")
	f.Fuzz(func(t *testing.T, priority int, workflow, connections string) {
		flow := Flow{Priority: priority, Workflow: workflow, Connections: connections}
		text := flow.encode()
		if got := FlowOf(nats.Header{flowHeader: {text}}); got != flow || strings.ContainsAny(text, " \r\n") {
			t.Errorf("%+v became %q, and then %+v", flow, text, got)
		}
	})
}
