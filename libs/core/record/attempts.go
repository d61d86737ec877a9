package record

import (
	"slices"
	"strings"
	"time"
)

const (
	// maxPastAttempts and maxPastError, in bytes, keep the row of a task that fails all day small.
	maxPastAttempts = 20
	maxPastError    = 300
)

// A PastAttempt is an attempt that is over.
type PastAttempt struct {
	Attempt   int       `json:"attempt"`
	Error     string    `json:"error,omitempty"`
	QueuedAt  time.Time `json:"queued_at"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at"`
}

// AttemptsUntil returns the task's earlier attempts, with its latest as one that has ended by now.
func (t *Task) AttemptsUntil(now time.Time) []PastAttempt {
	n := len(t.Earlier)
	neverQueued := t.Attempt == 0 || t.QueuedAt.IsZero()
	alreadyListed := n > 0 && t.Earlier[n-1].Attempt == t.Attempt
	if neverQueued || alreadyListed {
		return t.Earlier
	}
	latest := PastAttempt{t.Attempt, strings.ToValidUTF8(t.Error[:min(len(t.Error), maxPastError)], ""), t.QueuedAt, t.StartedAt, now}
	if t.State.Ended() {
		latest.EndedAt = t.EndedAt
	}
	// Copies of the row may share its list.
	return slices.Concat(t.Earlier[max(n+1-maxPastAttempts, 0):], []PastAttempt{latest})
}
