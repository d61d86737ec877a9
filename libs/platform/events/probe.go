package events

import (
	"net/url"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

// The CloudEvent types of a connection's test.
const (
	TypeProbe       = "sluice.connection.probe.v1"
	TypeProbeResult = "sluice.connection.probed.v1"
)

// ProbeTimeout is how long an executor tries a connection.
const ProbeTimeout = 15 * time.Second

// A Probe asks an executor to try a connection.
type Probe struct {
	Connection string        `json:"connection"`
	Grant      *secret.Grant `json:"grant" doc:"For that connection alone."`
}

// A ProbeResult answers a Probe.
type ProbeResult struct {
	OK      bool   `json:"ok"`
	Message string `json:"message"`
	Tester  string `json:"tester"`
}

// Probes is where the executors of a named queue, such as default, are asked to try connections of a type.
func (s Subjects) Probes(connectionType, queueName string) string {
	// A type is the user's text, and must stay one token.
	return "sluice.probe." + strings.ReplaceAll(url.QueryEscape(connectionType), ".", "%2E") + "." + s.scoped(queueName)
}
