// Package once keeps a write from happening twice, by the ledger in the database that it writes to.
package once

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Record is what the ledger holds of a write. The ledger's key says which write that is.
// The record says what the write rested on, so that a rerun can tell whether it still stands.
type Record struct {
	Attempt int `json:"attempt"`
	// Input is the [rows.Digest] of what was written. It is empty in a record of format 1.
	Input string `json:"input"`
	// UpstreamWrites is the task's count of writes before it that had been cleared by then.
	UpstreamWrites int `json:"upstream_writes,omitempty"`
	// Output is what a later attempt returns in place of doing the work.
	Output string `json:"-"`
}

// header starts a record's first line, which its output follows. A record of format 1 is only the output.
const header = "format 2 "

// A Write is work that must be done only once.
type Write interface {
	// Apply does the work, and returns the sum of its input, and its output.
	Apply(ctx context.Context) (input *rows.Digest, output string, _ error)
	// Skip is called instead if an earlier attempt has. It fails if the data may be wrong without a new write.
	Skip(ctx context.Context, earlier *Record) error
}

// Do applies a write and records that in its entry, unless the entry has a record already.
func Do(ctx context.Context, attempt *worker.Attempt, entry *tables.Entry, write Write) error {
	if entry.Earlier != "" {
		earlier, err := Parse(entry.Earlier)
		if err != nil {
			return err
		}
		return write.Skip(ctx, earlier)
	}
	input, output, err := write.Apply(ctx)
	if err != nil {
		return err
	}
	return Enter(ctx, attempt, entry, input, output)
}

// Enter records in its entry a write that has been applied.
func Enter(ctx context.Context, attempt *worker.Attempt, entry *tables.Entry, input *rows.Digest, output string) error {
	facts, err := json.Marshal(Record{Attempt: attempt.Attempt, Input: input.String(), UpstreamWrites: attempt.Rerun.UpstreamWrites})
	if err != nil {
		return err
	}
	return entry.Record(ctx, header+string(facts)+"\n"+output)
}

// Parse reads what an entry holds.
func Parse(text string) (*Record, error) {
	rest, hasHeader := strings.CutPrefix(text, header)
	if !hasHeader {
		return &Record{Output: text}, nil
	}
	facts, output, _ := strings.Cut(rest, "\n")
	r := &Record{Output: output}
	if err := json.Unmarshal([]byte(facts), r); err != nil {
		return nil, fault.Permanent(fmt.Errorf("the task's row in sluice_ledger is damaged: %w", err))
	}
	return r, nil
}

// NeedsCheck reports whether the task has been cleared since it wrote. A mere retry asks for
// the same work as before, even if its source has moved on.
func (r *Record) NeedsCheck(attempt *worker.Attempt) bool {
	return attempt.Rerun.ClearedSince(r.Attempt)
}

// UpstreamDoubt says which write before the task has run again since the record, or returns "".
func (r *Record) UpstreamDoubt(attempt *worker.Attempt) string {
	if attempt.Rerun.UpstreamWrites <= r.UpstreamWrites {
		return ""
	}
	return fmt.Sprintf("task %s, which comes before it, has run again since", attempt.Rerun.UpstreamWriter)
}

// InputChanged reports whether the task would now write something else.
func (r *Record) InputChanged(now *rows.Digest) bool {
	return r.Input != "" && r.Input != now.String()
}

// RefuseToSkip is the error of a task that can neither write again nor trust what it wrote.
// done says what an earlier attempt did, and doubt why that may no longer be right.
func RefuseToSkip(attempt *worker.Attempt, done, doubt string) error {
	return fault.Permanent(fmt.Errorf("an earlier attempt %s, but %s; %s", done, doubt, Remedies(attempt)))
}

// Remedies names the two things that an operator can do about a write that is in doubt.
func Remedies(attempt *worker.Attempt) string {
	return fmt.Sprintf("to write again, first remove what is left of that write and run `sluice clear %[1]s '%[2]s' --reapply`; "+
		"if the data is right as it is, run `sluice mark %[1]s '%[2]s' success`", attempt.Run, attempt.Label())
}
