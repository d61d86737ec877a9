package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// State is what a workflow remembers between runs.
type State struct {
	Values     []StateValue    `json:"values"`
	Watermarks []TaskWatermark `json:"watermarks" doc:"One for each task that has a watermark."`
}

// A StateValue is one name of the state.
type StateValue struct {
	Name   string          `json:"name"`
	Value  json.RawMessage `json:"value" doc:"Secrets in it are shown as ***."`
	Hidden bool            `json:"hidden,omitempty" doc:"Set when a sensitive task remembers it, and the caller may not see it."`
	SetAt  *Time           `json:"set_at" format:"date-time"`
	SetBy  string          `json:"set_by,omitempty" doc:"Who set it by hand."`
	Run    *uuid.UUID      `json:"run,omitempty" format:"uuid" doc:"Otherwise, the run that remembered it."`
	Task   string          `json:"task,omitempty"`
}

// A TaskWatermark is how far a task had read when it last succeeded.
type TaskWatermark struct {
	Task    string             `json:"task"`
	Tables  []record.Watermark `json:"tables" doc:"Empty until the task has succeeded."`
	Hidden  bool               `json:"hidden,omitempty" doc:"Set when the task is sensitive, and the caller may not see its watermarks."`
	Run     *uuid.UUID         `json:"run,omitempty" format:"uuid" doc:"The run of that success."`
	Pending *PendingWatermark  `json:"pending,omitempty" doc:"What has been set or reset since."`
}

// A PendingWatermark waits for its task to succeed.
type PendingWatermark struct {
	Value string `json:"value,omitempty"`
	Reset bool   `json:"reset,omitempty" doc:"Whether the task is to read all rows."`
	SetBy string `json:"set_by"`
}

// A StateSetting is a new value for a name. It has one of its two fields.
type StateSetting struct {
	Value json.RawMessage `json:"value,omitempty" doc:"Any JSON."`
	Text  *string         `json:"text,omitempty" doc:"In its place, what someone typed. It is read as JSON if it is that, unless the name holds text now."`
}

// A WatermarkSetting is a new watermark for all the tables of a task.
type WatermarkSetting struct {
	Value string `json:"value" maxLength:"250" doc:"A number, or a date or a time in ISO 8601."`
}

// A Verification asks for a run in which syncs compare all rows.
type Verification struct {
	Task   string          `json:"task,omitempty" doc:"One sql.sync task. By default it is all of them."`
	Params json.RawMessage `json:"params,omitempty" doc:"An object of values for the workflow's params."`
}

// TaskMemory is what a task has read of earlier runs, and has left for later ones.
type TaskMemory struct {
	Read       map[string]json.RawMessage `json:"read,omitempty" doc:"The state, as its templates saw it."`
	Previous   *uuid.UUID                 `json:"previous,omitempty" format:"uuid" doc:"The run that they saw as previous."`
	Remembered map[string]json.RawMessage `json:"remembered,omitempty"`
	Ignored    map[string]string          `json:"ignored,omitempty" doc:"The names of its remember that were left as they were, each with the reason."`
}

// State returns a workflow's state and watermarks.
func (c *Client) State(ctx context.Context, workflow string) (*State, error) {
	return get[State](ctx, c, nil, "workflows", workflow, "state")
}

// SetState sets one name, and returns the state as it then is. So do the three methods below.
func (c *Client) SetState(ctx context.Context, workflow, name string, setting StateSetting) (*State, error) {
	return call[State](ctx, c, request{method: http.MethodPut, path: []string{"workflows", workflow, "state", name}, body: setting})
}

// ResetState makes a name unset.
func (c *Client) ResetState(ctx context.Context, workflow, name string) (*State, error) {
	return call[State](ctx, c, request{method: http.MethodDelete, path: []string{"workflows", workflow, "state", name}})
}

// SetWatermark has a task next read from a value.
func (c *Client) SetWatermark(ctx context.Context, workflow, task, value string) (*State, error) {
	return call[State](ctx, c, request{method: http.MethodPut, path: []string{"workflows", workflow, "watermarks", task}, body: WatermarkSetting{value}})
}

// ResetWatermark has a task next read all rows.
func (c *Client) ResetWatermark(ctx context.Context, workflow, task string) (*State, error) {
	return call[State](ctx, c, request{method: http.MethodDelete, path: []string{"workflows", workflow, "watermarks", task}})
}

// Verify starts a run of only a workflow's syncs, which compare all rows.
func (c *Client) Verify(ctx context.Context, workflow string, verification Verification) (*Run, error) {
	return call[Run](ctx, c, request{method: http.MethodPost, path: []string{"workflows", workflow, "verify"}, body: verification})
}
