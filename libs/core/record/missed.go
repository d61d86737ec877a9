package record

import "time"

// A MissReason says why ticks were passed over.
type MissReason string

// The reasons. They are stored.
const (
	// MissedInOutage is that no scheduler was at work.
	MissedInOutage MissReason = "outage"
	// MissedAtLimit is that the workflow had max_active_runs unfinished runs.
	MissedAtLimit MissReason = "max_active_runs"
)

// Missed describes ticks in a row that a schedule passed over.
type Missed struct {
	First  time.Time  `json:"first" doc:"The first tick's logical date."`
	Last   time.Time  `json:"last"`
	Ticks  int64      `json:"ticks" doc:"How many of them have no run."`
	Reason MissReason `json:"reason" enum:"outage,max_active_runs"`
}
