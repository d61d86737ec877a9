package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func TestAStateWriteThatLostARaceKeepsTheLaterValue(t *testing.T) {
	a := newArchive(t)
	write := func(revision, replaces string, day int) {
		entry := &record.StateEntry{Value: []byte("1"), Revision: revision, AsOf: someTime.AddDate(0, 0, day)}
		writes := record.Writes{State: []record.StateWrite{{Workflow: "flow", Name: "cursor", Replaces: replaces, Entry: entry}}}
		must(a.Scheduling.Commit(t.Context(), &store.Batch{Writes: writes}))
	}
	want := func(revision string) {
		t.Helper()
		if got := must(a.Memory.State(t.Context(), "flow")).RevisionOf("cursor"); got != revision {
			t.Errorf("the state has %q, not %q", got, revision)
		}
	}
	write("second", "", 2)
	write("first", "", 1)
	want("second")
	write("third", "", 3)
	want("third")
	write("continued", "third", 1)
	want("continued")
	check(a.Memory.SetState(t.Context(), "flow", "cursor", &record.StateEntry{Revision: "by hand", SetBy: "ada", AsOf: someTime}))
	write("fourth", "continued", 4)
	want("by hand")
}

func TestThePreviousRunIsTheLastEarlierSuccessAndOutlastsRetention(t *testing.T) {
	a := newArchive(t)
	a.deploy("flow", "")
	var batch store.Batch
	add := func(name string, kind record.Kind, state record.State) record.Run {
		run := newRun(0)
		run.Error = name
		run.Kind = kind
		run.State = state
		run.Cause = record.Cause{}
		run.EndedAt = time.Now()
		run.LogicalDate = someTime.AddDate(0, 0, len(batch.Runs))
		batch.Runs = append(batch.Runs, run)
		return run
	}
	first := add("first", record.Manual, record.Success)
	second := add("second", record.Manual, record.Success)
	add("verification", record.Verifying, record.Success)
	add("alert", record.Alerting, record.Success)
	add("failure", record.Manual, record.Failed)
	last := add("last", record.Manual, record.Failed)
	must(a.Scheduling.Commit(t.Context(), &batch))

	if _, err := a.Memory.LastSuccess(t.Context(), &first); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the first run has a previous one: %v", err)
	}
	if must(a.Memory.LastSuccess(t.Context(), &second)) != first.ID || must(a.Memory.LastSuccess(t.Context(), &last)) != second.ID {
		t.Error("a run's previous one is not the last success before it")
	}
	cutoff := time.Now().Add(time.Hour)
	check(a.Memory.SetState(t.Context(), "flow", "cursor", &record.StateEntry{AsOf: time.Now()}))
	sweep := func() {
		must(a.Retention.RemoveRuns(t.Context(), cutoff))
		check(a.Retention.RemoveState(t.Context(), cutoff))
	}
	sweep()
	a.want("SELECT error FROM sluice.runs", "second", "last")
	a.want("SELECT name FROM sluice.state", "cursor")
	check(a.Deployments.Remove(t.Context(), "flow"))
	sweep()
	a.want("SELECT name FROM sluice.state")
}
