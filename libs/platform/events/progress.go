package events

import "github.com/sluice-workflows/sluice/libs/core/record"

// TypeProgress is the CloudEvent type of a Progress.
const TypeProgress = "sluice.task.progressed.v1"

// Progress is how far a long transfer has come.
type Progress struct {
	Workflow string `json:"workflow"`
	record.AttemptID
	Rows           int64 `json:"rows"`
	Bytes          int64 `json:"bytes"`
	TotalBytes     int64 `json:"total_bytes,omitempty" doc:"Left out if it is not known."`
	RowsPerSecond  int64 `json:"rows_per_second"`
	BytesPerSecond int64 `json:"bytes_per_second"`
}

// Subject is where it is published.
func (p *Progress) Subject() string { return "sluice.event.task.progressed." + p.Workflow }
