package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func deployOnFiles(t *testing.T, s *store.Store, id, keys string) store.FileTrigger {
	w := must(workflow.Parse(workflow.File{ID: id, Text: []byte("on: {existing: run, " + keys + "}\ntasks: {a: {type: noop}}")}))
	must(s.Deployments.Deploy(t.Context(), store.Deployment{Workflows: []*workflow.Workflow{w}, Origin: store.FromAPI}))
	return must(s.FileTriggers.Of(t.Context(), []string{id}))[0]
}

// commitFile enters a file in the ledger with a run, and reports whether that run is in the inbox.
func commitFile(t *testing.T, s *store.Store, trigger store.FileTrigger, path string) (hasRun bool, err error) {
	run := newRun(0)
	commit := store.FileCommit{Trigger: trigger, Seen: []record.SeenFile{{Path: []byte(path), Version: "1"}}}
	commit.Runs = []store.Submission{{Run: run}}
	_, err = s.FileTriggers.Commit(t.Context(), &commit)
	return len(must(s.Retention.UnknownRuns(t.Context(), []uuid.UUID{run.ID}))) == 0, err
}

func ledgerSize(t *testing.T, s *store.Store, workflowID string) int {
	return len(must(s.FileTriggers.SeenFiles(t.Context(), workflowID, "", nil, 10)))
}

func TestAStaleCheckCommitsNeitherItsFilesNorItsRuns(t *testing.T) {
	s := migrated(t)
	trigger := deployOnFiles(t, s, "flow", "files: /in/*")
	if hasRun := must(commitFile(t, s, trigger, "/in/\xe9")); !hasRun {
		t.Error("the first commit has no run")
	}
	wantRefusal := func(why string) {
		t.Helper()
		if hasRun, err := commitFile(t, s, trigger, "/in/b"); hasRun || !errors.Is(err, store.ErrStaleCheck) || ledgerSize(t, s, "flow") != 1 {
			t.Errorf("%s: a run: %t; error: %v", why, hasRun, err)
		}
	}
	wantRefusal("after another's commit")
	trigger.Revision++
	check(s.Deployments.Pause(t.Context(), "flow", true))
	wantRefusal("after a pause")
}

func TestWatchersShareTheTriggersOfTheirQueues(t *testing.T) {
	s := migrated(t)
	const triggers = 40
	for i := range triggers {
		deployOnFiles(t, s, fmt.Sprint("flow", i), "files: /in/*")
	}
	deployOnFiles(t, s, "remote", "files: /in/*, queue: branch")
	share := func(watcher, queue string, term time.Duration) int {
		return len(must(s.FileTriggers.Heartbeat(t.Context(), watcher, []string{queue}, term)))
	}
	share("a", "default", time.Hour)
	b, a, c := share("b", "default", time.Hour), share("a", "default", time.Hour), share("c", "branch", time.Hour)
	if a == 0 || b == 0 || a+b != triggers || c != 1 {
		t.Errorf("their shares are %d, %d and %d", a, b, c)
	}
	share("b", "default", 0)
	if a := share("a", "default", time.Hour); a != triggers {
		t.Errorf("the one that is left has %d", a)
	}
}

func TestOnlyTheLedgerOfAWorkflowThatHasLongHadNoTriggerIsRemoved(t *testing.T) {
	s := migrated(t)
	for _, id := range []string{"removed", "changed", "paused"} {
		must(commitFile(t, s, deployOnFiles(t, s, id, "files: /in/*"), "/in/a"))
	}
	check(s.Deployments.Remove(t.Context(), "removed"))
	deployOnFiles(t, s, "changed", "files: /in/*.csv")
	check(s.Deployments.Pause(t.Context(), "paused", true))
	for _, pass := range []struct {
		term time.Duration
		want string
	}{{time.Hour, "1 1 1"}, {-time.Hour, "0 1 1"}} {
		check(s.Retention.RemoveFileTriggers(t.Context(), time.Now().Add(-pass.term)))
		if got := fmt.Sprint(ledgerSize(t, s, "removed"), ledgerSize(t, s, "changed"), ledgerSize(t, s, "paused")); got != pass.want {
			t.Errorf("with a term of %s the ledgers have %s files, want %s", pass.term, got, pass.want)
		}
	}
}
