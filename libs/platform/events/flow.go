package events

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

// flowHeader carries a command's Flow, so that an executor can rank a command without decoding it.
const flowHeader = "Sluice-Flow"

// A Flow is the commands that share a workflow, connections and a priority. Executors divide their slots among flows.
type Flow struct {
	Priority int
	Workflow string
	// Connections has the ids of the connections that the task uses, with "+" between them. It is empty if there are none.
	Connections string
}

// SendCommand publishes what Structured returned for a command, without waiting to hear that it arrived.
func (b *Bus) SendCommand(queue string, flow Flow, document []byte) error {
	header := nats.Header{"Content-Type": structured["Content-Type"], flowHeader: {flow.encode()}}
	return b.withCause(b.Conn.PublishMsg(&nats.Msg{Subject: b.Tasks(queue), Header: header, Data: document}))
}

func (f Flow) encode() string {
	return strconv.Itoa(f.Priority) + "/" + url.PathEscape(f.Workflow) + "/" + url.PathEscape(f.Connections)
}

// FlowOf reads the flow from a command's headers. Commands that name none share the zero Flow.
func FlowOf(header nats.Header) Flow {
	priority, rest, _ := strings.Cut(header.Get(flowHeader), "/")
	workflow, connections, _ := strings.Cut(rest, "/")
	// A part that cannot be read is left at zero: the flow only decides when a command starts.
	var flow Flow
	flow.Priority, _ = strconv.Atoi(priority)
	flow.Workflow, _ = url.PathUnescape(workflow)
	flow.Connections, _ = url.PathUnescape(connections)
	return flow
}

// A Holder is the attempts of one flow, and the slots of an executor that they hold.
type Holder struct {
	Workflow    string `json:"workflow"`
	Connections string `json:"connections,omitempty" doc:"Their ids, with + between them."`
	Priority    int    `json:"priority,omitempty"`
	Slots       int    `json:"slots"`
}
