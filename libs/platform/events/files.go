package events

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
)

// The requests that pass between sensor-pollers and gateways, for `on: files`.
var (
	// SendHeartbeat tells a gateway that a poller is alive, and gets the triggers that it is to check.
	SendHeartbeat = Call[Heartbeat, Assignments]{"heartbeat"}
	// BeginCheck gets what a check of one trigger needs.
	BeginCheck = Call[Assignment, FileCheck]{"begin"}
	// ReadLedger gets a page of the files that a workflow has seen.
	ReadLedger = Call[LedgerQuery, LedgerPage]{"ledger"}
	// CommitCheck has a gateway store a part of what a check found, and start its runs.
	CommitCheck = Call[Findings, struct{}]{"commit"}
	// ListFiles asks a poller which files are there, for a run that is started by hand.
	ListFiles = Call[ListingQuery, Listing]{"list"}
)

// TypeTriggersChanged has pollers send their next heartbeat at once.
const TypeTriggersChanged = "sluice.files.changed.v1"

// FileGateway is where gateways answer one of the pollers' calls.
func (s Subjects) FileGateway(call string) string {
	return "sluice.files." + s.scoped("gateway") + "." + call
}

// FilePollers is where the pollers of a named queue, such as default, answer [ListFiles].
func (s Subjects) FilePollers(queueName string) string {
	return "sluice.files.poller." + s.scoped(queueName)
}

// TriggersChanged is where pollers hear that workflows have been deployed, paused or removed.
func (s Subjects) TriggersChanged() string { return "sluice.files." + s.scoped("changed") }

// A Call is a kind of request, with its reply.
type Call[Request, Reply any] struct{ Name string }

// An Answer is the data of the reply to a [Call].
type Answer[Reply any] struct {
	Reply Reply  `json:"reply"`
	Error string `json:"error,omitempty"`
}

// Types returns the CloudEvent types of the request and of its reply.
func (c Call[Request, Reply]) Types() (request, reply string) {
	return "sluice.files." + c.Name + ".v1", "sluice.files." + c.Name + ".answered.v1"
}

// Ask sends a request once, and waits for its reply until ctx ends.
func (c Call[Request, Reply]) Ask(ctx context.Context, b *Bus, subject string, request *Request) (Reply, error) {
	var answer Answer[Reply]
	requestType, replyType := c.Types()
	err := b.Request(ctx, subject, requestType, request, replyType, &answer)
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Reply, err
}

// Serve shares the requests on subject with its other servers, and handles each in a goroutine of its own.
func (c Call[Request, Reply]) Serve(b *Bus, subject string, log *slog.Logger, handle func(*Request) (Reply, error)) error {
	requestType, replyType := c.Types()
	_, err := Subscribe(b, subject, c.Name, requestType, log, func(request *Request, replyTo string) {
		go func() {
			reply, err := handle(request)
			answer := Answer[Reply]{Reply: reply}
			if err != nil {
				answer = Answer[Reply]{Error: err.Error()}
			}
			_ = b.Publish(replyTo, replyType, &answer) // the caller times out
		}()
	})
	return err
}

// HeartbeatInterval is how often a poller sends one.
const HeartbeatInterval = 2 * time.Second

// A Heartbeat is a poller's sign of life.
type Heartbeat struct {
	Poller  string   `json:"poller"`
	Queues  []string `json:"queues"`
	Leaving bool     `json:"leaving,omitempty" doc:"Whether it is stopping, so that others take its triggers at once."`
}

// Assignments are a poller's share of the file triggers.
type Assignments struct {
	Triggers []Assignment `json:"triggers"`
}

// An Assignment is a file trigger, as of one deployment of its workflow.
type Assignment struct {
	Trigger uuid.UUID `json:"trigger"`
	Edition int64     `json:"edition"`
}

// WatchedFiles is a trigger's pattern.
type WatchedFiles struct {
	Connection string `json:"connection,omitempty"`
	Path       string `json:"path"`
}

// A FileCheck is what one check of a trigger needs.
type FileCheck struct {
	Workflow     string         `json:"workflow"`
	Files        WatchedFiles   `json:"files"`
	Earlier      []WatchedFiles `json:"earlier,omitempty" doc:"The patterns of the entries before it, which take the files that they match."`
	PokeInterval time.Duration  `json:"poke_interval_ns"`
	StableFor    time.Duration  `json:"stable_for_ns"`
	Revision     int64          `json:"revision" doc:"A copy of the ledger is current if it was made at this revision."`
	Skip         *ExistingFiles `json:"skip,omitempty" doc:"Set for the first check of a trigger that skips existing files."`
	Grant        *secret.Grant  `json:"grant,omitempty"`
}

// ExistingFiles tells the files that were there at first from those that came before the first check.
type ExistingFiles struct {
	DeployedAt time.Time      `json:"deployed_at"`
	Watched    []WatchedFiles `json:"watched,omitempty" doc:"Patterns that the workflow has had before. What is new to them is not skipped."`
}

// MaxFileBytes bounds the files in one message, by the sum of their sizes as JSON.
const MaxFileBytes = 400 << 10

// SizeInMessage is about how many bytes a ledger's entry takes as JSON.
func SizeInMessage(file record.SeenFile) int { return len(file.Path)*4/3 + len(file.Version) + 32 }

// A LedgerQuery asks for a page of a workflow's ledger.
type LedgerQuery struct {
	Workflow string `json:"workflow"`
	Place    string `json:"place"`
	After    []byte `json:"after,omitempty" doc:"The last path of the page before."`
}

// A LedgerPage is empty after the last.
type LedgerPage struct {
	Files []record.SeenFile `json:"files"`
}

// Findings are a part of what a check found. They are refused unless Revision is the trigger's, which they then raise by one.
type Findings struct {
	Assignment
	Revision int64                `json:"revision"`
	Place    string               `json:"place"`
	Files    []FoundFile          `json:"files,omitempty"`
	Gone     [][]byte             `json:"gone,omitempty" doc:"The paths to forget."`
	Outcome  *record.CheckOutcome `json:"outcome,omitempty" doc:"Set in the check's last part."`
}

// A FoundFile is one to enter in the ledger.
type FoundFile struct {
	record.SeenFile
	Value     json.RawMessage `json:"value,omitempty" doc:"The file as its run sees it. Without it, the file is skipped."`
	MovedFrom string          `json:"moved_from,omitempty" doc:"Set if it looks like a file that has had its run, under another path."`
}

// ListingTimeout is how long a poller tries to answer a [ListingQuery].
const ListingTimeout = 25 * time.Second

// A ListingQuery asks for the files that a trigger's pattern matches now.
type ListingQuery struct {
	Files WatchedFiles  `json:"files"`
	Name  string        `json:"name,omitempty" doc:"Keeps the files whose path is this, or ends in a slash and this."`
	Grant *secret.Grant `json:"grant,omitempty"`
}

// A Listing has as many of them as fit a message, oldest first.
type Listing struct {
	Files []json.RawMessage `json:"files"`
	Total int               `json:"total"`
}
