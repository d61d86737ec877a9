package system

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const (
	quickChecks = "poke_interval: 50ms, stable_for: 100ms"
	noTasks     = "\ntasks: {only: {type: noop}}"
	loadFile    = "\ntasks: {load: {type: csv.load, source: '{{ event.data.file }}', connection: local, table: claims, if_exists: append}}"
)

var lastYear = time.Now().AddDate(-1, 0, 0).Truncate(time.Second)

// onFiles is the `on` of a workflow that checks its pattern quickly.
func onFiles(pattern, existing string) string {
	return fmt.Sprintf("on: {files: '%s', existing: %s, %s}", pattern, existing, quickChecks)
}

func (d *deployment) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *deployment) path(name string) string { return filepath.Join(d.dir, name) }

// drop makes a file appear whole, with that time unless it is zero.
func (d *deployment) drop(name, content string, modified time.Time) {
	d.t.Helper()
	d.check(os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	d.check(os.WriteFile(d.path("upload"), []byte(content), 0o600))
	d.check(os.Chtimes(d.path("upload"), modified, modified))
	d.check(os.Rename(d.path("upload"), d.path(name)))
}

func (d *deployment) fileTrigger(workflow string) api.FileTrigger {
	return must(d.Workflow(d.t.Context(), workflow)).FileTriggers[0]
}

// awaitChecks returns once a check has been made that began after the call, and that left no file waiting.
func (d *deployment) awaitChecks(workflow string) {
	d.t.Helper()
	for range 2 {
		before := d.fileTrigger(workflow).CheckedAt.Std()
		eventually(d.t, "the files of "+workflow+" are checked", func() bool {
			now := d.fileTrigger(workflow)
			return now.CheckedAt.Std().After(before) && now.Waiting == 0
		})
	}
}

// expectFiles checks that the workflow's runs are for exactly these files, once nothing more is coming.
func (d *deployment) expectFiles(workflow string, want ...string) {
	d.t.Helper()
	d.awaitChecks(workflow)
	var got []string
	for _, run := range d.awaitRuns("kind=event&workflow="+workflow, len(want)) {
		got = append(got, run.File)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		d.t.Fatalf("%s has runs for %q, want %q", workflow, got, want)
	}
}

func (d *deployment) awaitLedger(files int) {
	d.t.Helper()
	state := d.connect(d.stateURL)
	eventually(d.t, fmt.Sprintf("the ledger has %d files", files), func() bool { return d.count(state, "SELECT count(*) FROM sluice.seen_files") == files })
}

func TestEachNewOrChangedFileStartsOneRun(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller")
	d.drop("in/first.csv", "a", lastYear)
	d.put("flow", onFiles("DIR/in/", "run")+noTasks)
	want := []string{"first.csv"}
	expectMore := func(t *testing.T, names ...string) {
		t.Helper()
		want = append(want, names...)
		d.expectFiles("flow", want...)
	}
	expectMore(t)

	t.Run("an upload under a temporary name runs once it is renamed", func(t *testing.T) {
		for _, name := range []string{".a.csv", "a.csv.part", "a.csv.filepart", "a.TMP", "~$a.xlsx"} {
			d.drop("in/"+name, "a", time.Time{})
		}
		expectMore(t)
		d.check(os.Rename(d.path("in/a.csv.part"), d.path("in/a.csv")))
		expectMore(t, "a.csv")
	})
	t.Run("a corrected file of equal size runs again", func(t *testing.T) {
		d.drop("in/a.csv", "b", time.Time{})
		expectMore(t, "a.csv")
	})
	t.Run("a file's date does not matter", func(t *testing.T) {
		d.drop("in/same-second.csv", "a", lastYear)
		d.drop("in/older.csv", "a", lastYear.AddDate(-1, 0, 0))
		d.drop("in/future.csv", "a", lastYear.AddDate(5, 0, 0))
		expectMore(t, "same-second.csv", "older.csv", "future.csv")
	})
	t.Run("a file that is gone is forgotten, and runs when it is sent again", func(t *testing.T) {
		d.check(os.Rename(d.path("in/first.csv"), d.path("first.csv")))
		d.awaitLedger(4)
		d.check(os.Rename(d.path("first.csv"), d.path("in/first.csv")))
		expectMore(t, "first.csv")
	})
	t.Run("a link that leads nowhere holds up no other file", func(t *testing.T) {
		d.check(os.Symlink("loop.csv", d.path("in/loop.csv")))
		d.drop("in/z.csv", "a", time.Time{})
		expectMore(t, "z.csv")
	})
}

func TestALocalFileRunsLongBeforeTheNextPoke(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller")
	d.drop("in/east/a.csv", "a", time.Time{})
	d.put("flow", "on: {files: 'DIR/in/*/*.csv', existing: run, poke_interval: 1d, stable_for: 50ms}"+noTasks)
	d.awaitRuns("workflow=flow", 1)
	d.drop("in/east/b.csv", "b", time.Time{})
	d.awaitRuns("workflow=flow", 2)
	d.drop("in/west/c.csv", "c", time.Time{})
	d.awaitRuns("workflow=flow", 3)
}

func TestPausingRedeployingAndRemovingNeitherLoseNorRepeatAFile(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller")
	for _, name := range []string{"a-old.csv", "b-old.csv"} {
		d.drop("in/"+name, name, lastYear)
	}
	d.put("flow", onFiles("DIR/in/a-*", "skip")+noTasks)
	d.expectFiles("flow")

	d.request(http.MethodPost, "/workflows/flow/pause", "")
	d.drop("in/a-paused.csv", "1", lastYear)
	d.put("witness", onFiles("DIR/in/a-paused*", "run")+noTasks)
	d.expectFiles("witness", "a-paused.csv")
	if runs := d.runsWhere("workflow=flow"); len(runs) > 0 {
		t.Errorf("a paused workflow has a run for %s", runs[0].File)
	}
	// The wider pattern skips what only it matches, but not what the former one had yet to find.
	d.put("flow", onFiles("DIR/in/*.csv", "skip")+noTasks)
	d.request(http.MethodPost, "/workflows/flow/resume", "")
	d.expectFiles("flow", "a-paused.csv")

	d.put("flow", "doc: another version\n"+onFiles("DIR/in/*.csv", "run")+noTasks)
	d.expectFiles("flow", "a-paused.csv")
	d.put("flow", onFiles("DIR/in/none-*", "run")+noTasks)
	d.expectFiles("flow", "a-paused.csv")

	d.request(http.MethodDelete, "/workflows/flow", "")
	d.drop("in/a-removed.csv", "2", lastYear)
	overlapping := fmt.Sprintf("on: [{files: 'DIR/in/*.csv', existing: skip, %s}, {files: 'DIR/in/a*', existing: run, %[1]s}]", quickChecks)
	d.put("flow", overlapping+noTasks)
	d.expectFiles("flow", "a-paused.csv", "a-removed.csv")
}

func TestABadFileHoldsUpNoOtherAndEachRunNamesItsFile(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller", "csv-loader")
	d.drop("in/1 [x]*.csv", "id,amount\n1,10\n", lastYear)
	d.drop("in/2.csv", "id,amount\n2,20\n3,\"30\n", lastYear)
	d.drop("in/3-\xe9.csv", "id,amount\n4,40\n", lastYear)
	d.put("flow", "max_active_runs: 1\n"+onFiles("DIR/in/*.csv", "run")+loadFile)
	d.awaitRuns("state=success", 2)
	failed := d.awaitRuns("state=failed", 1)[0]
	if sum := d.count(d.connect(d.dataURL), "SELECT sum(amount)::int FROM claims"); sum != 50 || failed.File != "2.csv" {
		t.Errorf("the amounts add up to %d, and the run of %s failed", sum, failed.File)
	}
	for _, args := range [][]string{{"runs", "flow"}, {"runs", failed.ID.String()}} {
		if cli := d.cli(args...); cli.exitCode() != 0 || !strings.Contains(cli.printed(), "2.csv") {
			t.Errorf("%s printed %s", args, cli.printed())
		}
	}
}

func TestAFileThatIsArchivedWhereItMatchesAgainDoesNotLoop(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller", "script-runner")
	d.drop("in/a.csv", "a", time.Time{})
	d.put("flow", onFiles("DIR/in/*.csv", "run")+`
tasks: {archive: {type: shell, command: 'mv {{ event.data.file.path }} DIR/in/done-{{ event.data.file.name }}'}}`)
	var letters []api.DeadLetter
	eventually(t, "the moved file is a dead letter", func() bool {
		letters = must(d.DeadLetters(t.Context(), 10)).DeadLetters
		return len(letters) > 0
	})
	d.expectFiles("flow", "a.csv")
	d.check(d.Replay(t.Context(), letters[0].ID.String()))
	d.expectFiles("flow", "a.csv", "done-a.csv")
}

func TestOnlyAWorkflowsOwnTriggerChoosesItsFile(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller", "csv-loader")
	d.drop("in/a.csv", "id\n1\n", time.Time{})
	d.drop("private.csv", "id\n2\n", time.Time{})
	d.put("flow", fmt.Sprintf("on: [{files: 'DIR/in/*.csv', existing: run, %s}, shop.uploaded]", quickChecks)+loadFile)
	d.awaitRuns("state=success", 1)

	var genuine string
	d.check(d.connect(d.stateURL).QueryRow(t.Context(), "SELECT cause::json -> 'event' ->> 'json' FROM sluice.runs").Scan(&genuine))
	forged := strings.ReplaceAll(genuine, "in/a.csv", "private.csv")
	d.post(forged)
	d.post(strings.NewReplacer("sluice.file.arrived.v1", "shop.uploaded", `"id":"`, `"id":"other-`).Replace(forged))
	refused := d.awaitRuns("state=failed", 1)[0]
	if refused.File != "" || !strings.Contains(errorOf(refused.Tasks["load"]), "comes from a param or an event") {
		t.Errorf("the run for %q failed with %s", refused.File, errorOf(refused.Tasks["load"]))
	}
	for _, name := range []string{"private.csv", "../private.csv", d.path("private.csv"), "*.csv"} {
		if _, err := d.Trigger(t.Context(), "flow", api.Trigger{File: name}, "", ""); !strings.Contains(fmt.Sprint(err), "there is no file") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if runs, rows := len(d.runsWhere("workflow=flow")), d.count(d.connect(d.dataURL), "SELECT count(*) FROM claims"); runs != 2 || rows != 1 {
		t.Errorf("there are %d runs and %d rows", runs, rows)
	}
}

func TestARunByHandNamesItsFile(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller", "script-runner")
	d.drop("in/east/2026-03-01.csv", "a", lastYear)
	d.drop("in/west/2026-03-01.csv", "bb", lastYear)
	d.put("flow", `
on: {files: 'DIR/in/*/*.csv', existing: skip, logical_date: '{{ event.data.file.name[:10] }}', params: {size: '{{ event.data.file.size }}'}}
params: {size: {type: integer}, note: none}
tasks: {say: {type: echo, value: '{{ ds }} {{ params.size }} {{ params.note }} {{ event.data.file.name }}'}}`)
	for file, words := range map[string]string{"": "--file NAME", "2026-03-01.csv": "give more of its path"} {
		if cli := d.cli("trigger", "flow", "--file", file); cli.exitCode() != 2 || !strings.Contains(cli.printed(), words) {
			t.Errorf("--file %q printed %s", file, cli.printed())
		}
	}
	run := must(d.Trigger(t.Context(), "flow", api.Trigger{File: "west/2026-03-01.csv", Params: []byte(`{"note": "again"}`)}, "", ""))
	if said := outputs([]*api.Run{d.expect(run.ID.String(), record.Success)}, "say"); said != "2026-03-01 2 again 2026-03-01.csv" {
		t.Errorf("the run said %s", said)
	}
}

func TestSluiceRunRunsOnceForEachFileThatIsThere(t *testing.T) {
	m := newMachine(t)
	file := m.write("flow", "on: {files: in/*.txt, existing: skip}\ntasks: {read: {type: shell, command: 'grep good {{ event.data.file.path }}'}}")
	m.drop("in/a.txt", "bad", lastYear)
	m.drop("in/b.txt", "good one", time.Time{})
	run := m.sluice("run", file)
	if run.exitCode() != 1 || !strings.Contains(run.printed(), "flow for a.txt") || !strings.Contains(run.printed(), "good one") {
		t.Errorf("it printed %s", run.printed())
	}
}
