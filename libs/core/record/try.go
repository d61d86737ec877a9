package record

import (
	"slices"
	"strings"
	"time"
)

const (
	// maxTries and maxTryError, in bytes, keep the row of a task that fails all day small.
	maxTries    = 20
	maxTryError = 300
)

// A Try is an attempt that is over.
type Try struct {
	Attempt   int       `json:"attempt"`
	Error     string    `json:"error,omitempty"`
	QueuedAt  time.Time `json:"queued_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at"`
}

// TriesUntil returns the task's earlier attempts, with its latest as one that has ended by now.
func (t *Task) TriesUntil(now time.Time) []Try {
	n := len(t.Earlier)
	if t.Attempt == 0 || t.QueuedAt.IsZero() || n > 0 && t.Earlier[n-1].Attempt == t.Attempt {
		return t.Earlier
	}
	latest := Try{t.Attempt, strings.ToValidUTF8(t.Error[:min(len(t.Error), maxTryError)], ""), t.QueuedAt, t.StartedAt, now}
	if t.State.Ended() {
		latest.EndedAt = t.EndedAt
	}
	// Copies of the row may share its list.
	return slices.Concat(t.Earlier[max(n+1-maxTries, 0):], []Try{latest})
}
