package api

import (
	"context"
	"net/http"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// MaxMissed is how many entries a MissedList has at most.
const MaxMissed = 1000

// A MissedList has the ticks that a workflow's schedule passed over, and that have no run.
type MissedList struct {
	Ticks  int64           `json:"ticks" doc:"How many there are in all."`
	Missed []record.Missed `json:"missed" doc:"The oldest 1,000 stretches of them."`
}

// Missed lists a workflow's missed ticks.
func (c *Client) Missed(ctx context.Context, workflow string) (*MissedList, error) {
	return call[MissedList](ctx, c, request{method: http.MethodGet, path: []string{"workflows", workflow, "missed"}})
}
