package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/watermark"
)

// arrivalSkew is how much later a run may have been created than one that it overtook on the way to its queue.
const arrivalSkew = 10 * time.Second

// whyIgnored returns "" if the entry takes precedence over the stored one. One that does not may still continue it.
func (w *stateWriter) whyIgnored(name string, entry *record.StateEntry) string {
	stored := w.stored[name]
	if stored == nil {
		return ""
	}
	isByHand := stored.SetBy != ""
	switch {
	case isByHand && w.read.RevisionOf(name) != stored.Revision:
		return "it was set or reset by hand after the task began"
	case len(stored.Value) == 0 || !isEarlier(entry, stored):
		return ""
	case !isByHand:
		return fmt.Sprintf("a later run, %s, has set it", stored.Run)
	case w.job.Run.Kind == record.Backfill || isGreater(stored.Value, entry.Value) || w.continues(name, entry):
		return "it was set by hand after this run was due"
	default:
		return ""
	}
}

// continues reports whether an earlier run's entry goes on from the stored one, which its task has read.
func (w *stateWriter) continues(name string, entry *record.StateEntry) bool {
	stored := w.stored[name]
	if !w.job.Task.ReadsState || w.read.RevisionOf(name) != stored.Revision {
		return false
	}
	run := &w.job.Run
	takesItsTurn := w.job.Workflow.MaxActiveRuns == 1 && w.job.Rerun == record.Rerun{}
	wasOvertaken := stored.SetBy == "" && run.AsOf().Equal(run.CreatedAt) && stored.AsOf.Sub(run.CreatedAt) < arrivalSkew
	return isGreater(entry.Value, stored.Value) || takesItsTurn && wasOvertaken
}

// isEarlier orders runs of the same date by their ids, and so by when they were created.
func isEarlier(a, b *record.StateEntry) bool {
	return a.AsOf.Before(b.AsOf) || a.AsOf.Equal(b.AsOf) && a.Run.String() < b.Run.String()
}

// isGreater is false unless both are numbers, or both are dates or times.
func isGreater(a, b json.RawMessage) bool {
	first, firstErr := watermark.Parse(strings.Trim(string(a), `"`))
	second, secondErr := watermark.Parse(strings.Trim(string(b), `"`))
	return errors.Join(firstErr, secondErr) == nil && first.Kind == second.Kind && first.Compare(second) > 0
}
