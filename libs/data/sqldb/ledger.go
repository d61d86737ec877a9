package sqldb

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Claim is a task's row in a ledger. It stands or falls with its transaction, and
// another attempt that wants the same row waits to see which.
type Claim struct {
	// Earlier is what the attempt that did the work recorded, or nil if none has.
	Earlier json.RawMessage
	// Record stores what later attempts get as Earlier.
	Record func(ctx context.Context, output json.RawMessage) error
}

// An Entry is a ledger's record of a write that must happen only once. The ledger's key says which
// write that is. The entry says what the write rested on, so that a rerun can tell whether it still stands.
type Entry struct {
	Attempt int `json:"attempt"`
	// Input is the [Digest] of what was written. It is empty in an entry of format 1.
	Input string `json:"input"`
	// UpstreamWrites is the task's count of writes before it that had been cleared by then.
	UpstreamWrites int `json:"upstream_writes,omitempty"`
	// Output is what a later attempt returns in place of doing the work.
	Output json.RawMessage `json:"-"`
}

// entryHeader starts an entry's first line, which its output follows. An entry of format 1 is only the output.
const entryHeader = "format 2 "

// Entry returns the entry of the attempt that did the work, or nil if none has.
func (c Claim) Entry() (*Entry, error) {
	if c.Earlier == nil {
		return nil, nil
	}
	rest, hasHeader := bytes.CutPrefix(c.Earlier, []byte(entryHeader))
	if !hasHeader {
		return &Entry{Output: c.Earlier}, nil
	}
	header, output, _ := bytes.Cut(rest, []byte("\n"))
	entry := &Entry{Output: output}
	if err := json.Unmarshal(header, entry); err != nil {
		return nil, fault.Permanent(fmt.Errorf("the task's row in sluice_ledger is damaged: %w", err))
	}
	return entry, nil
}

// Enter records that the attempt has done the work.
func (c Claim) Enter(ctx context.Context, attempt *worker.Attempt, input *Digest, output json.RawMessage) error {
	header, err := json.Marshal(Entry{Attempt: attempt.Attempt, Input: input.String(), UpstreamWrites: attempt.Rerun.UpstreamWrites})
	if err != nil {
		return err
	}
	return c.Record(ctx, fmt.Appendf(nil, "%s%s\n%s", entryHeader, header, output))
}

// NeedsCheck reports whether the task has been cleared since it wrote. A mere retry asks for
// the same work as before, even if its source has moved on.
func (e *Entry) NeedsCheck(attempt *worker.Attempt) bool {
	return attempt.Rerun.ClearedSince(e.Attempt)
}

// UpstreamDoubt says which write before the task has run again since the entry, or returns "".
func (e *Entry) UpstreamDoubt(attempt *worker.Attempt) string {
	if attempt.Rerun.UpstreamWrites <= e.UpstreamWrites {
		return ""
	}
	return fmt.Sprintf("task %s, which comes before it, has run again since", attempt.Rerun.UpstreamWriter)
}

// InputChanged reports whether the task would now write something else.
func (e *Entry) InputChanged(now *Digest) bool {
	return e.Input != "" && e.Input != now.String()
}

// RefuseToSkip is the error of a task that can neither write again nor trust what it wrote.
// done says what an earlier attempt did, and doubt why that may no longer be right.
func RefuseToSkip(attempt *worker.Attempt, done, doubt string) error {
	return fault.Permanent(fmt.Errorf("an earlier attempt %s, but %s; %s", done, doubt, WaysOn(attempt)))
}

// WaysOn names the two things that an operator can do about a write that is in doubt.
func WaysOn(attempt *worker.Attempt) string {
	return fmt.Sprintf("to write again, first remove what is left of that write and run `sluice clear %[1]s '%[2]s' --reapply`; "+
		"if the data is right as it is, run `sluice mark %[1]s '%[2]s' success`", attempt.Run, attempt.Label())
}
