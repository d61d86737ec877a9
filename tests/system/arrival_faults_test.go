package system

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sftptest"
)

func (d *deployment) awaitListingError(workflow, words string) {
	d.t.Helper()
	eventually(d.t, workflow+" reports "+words, func() bool { return strings.Contains(d.fileTrigger(workflow).Error, words) })
}

func TestAFolderThatCannotBeListedIsReportedAndNeverLooksEmpty(t *testing.T) {
	a := deployAlerting(t, "sensor-poller")
	server := sftptest.Start(t)
	server.Put(map[string]string{"out/a.csv": "a"})
	connect := func(uri string) { must(a.PutConnection(t.Context(), "vendor", uri)) }
	connect(server.URI())
	a.put("flow", "on: {files: {connection: vendor, path: out/*.csv}, existing: run, "+quickChecks+"}\nnotify: {failure: {email: ops@example.com}}"+noTasks)
	a.expectFiles("flow", "a.csv")

	a.check(os.Rename(filepath.Join(server.Dir, "out"), filepath.Join(server.Dir, "away")))
	a.awaitListingError("flow", "there is no such folder")
	a.expectWords(a.mail.Await(1)[0].Text, "flow cannot list its files", "vendor:out/*.csv", "there is no such folder", "/workflows/flow")
	a.services["gateway"].awaitOutput("cannot list a workflow's files")
	for _, args := range [][]string{{"why", "flow"}, {"workflows"}} {
		if cli := a.cli(args...); cli.exitCode() != 0 || !strings.Contains(cli.printed(), "cannot list") {
			t.Errorf("%s printed %s", args, cli.printed())
		}
	}
	if failing := must(a.FindWorkflows(t.Context(), url.Values{"only": {"failing"}})).Workflows; len(failing) != 1 {
		t.Errorf("%d workflows are failing", len(failing))
	}

	otherHost := server.Connection("vendor")
	otherHost.Extra["host_key"] = sftptest.Start(t).HostKey
	connect(string(must(json.Marshal(otherHost))))
	a.awaitListingError("flow", "host key")
	stranger := server.Connection("vendor")
	stranger.Login = "no-such-user"
	connect(string(must(json.Marshal(stranger))))
	a.awaitListingError("flow", "no-such-user")

	// A server that takes the call and says nothing holds up no other workflow.
	silent := listen()
	defer silent.Close()
	connect("sftp://me:secret@" + silent.Addr().String() + "?host_key=" + url.QueryEscape(server.HostKey))
	call := must(silent.Accept())
	a.drop("in/b.csv", "b", time.Time{})
	a.put("other", onFiles("DIR/in/", "run")+noTasks)
	a.expectFiles("other", "b.csv")

	a.check(os.Rename(filepath.Join(server.Dir, "away"), filepath.Join(server.Dir, "out")))
	server.Put(map[string]string{"out/c.csv": "cc"})
	connect(server.URI())
	a.check(call.Close())
	a.check(silent.Close())
	a.services["gateway"].awaitOutput("can be listed again")
	a.expectFiles("flow", "a.csv", "c.csv")
	if alerts := a.runsWhere("kind=alert"); len(alerts) != 1 {
		t.Errorf("one outage sent %d alerts", len(alerts))
	}
	if started := a.services["gateway"].metric("sluice_file_runs_total"); started != 3 {
		t.Errorf("the metric counts %v runs", started)
	}
}

func TestEachFileStartsOneRunThroughKillsAndWithReplicas(t *testing.T) {
	const existing, perRound = 1200, 100
	d := deploy(t, "scheduler")
	state := d.connect(d.stateURL)
	files := 0
	send := func(n int) {
		for range n {
			files++
			d.drop(fmt.Sprintf("in/%05d.csv", files), "a", lastYear)
		}
	}
	send(existing)
	gateway := d.services["gateway"]
	d.start("gateway")
	pollers := []*process{d.start("sensor-poller"), d.start("sensor-poller")}
	for _, id := range []string{"one", "two"} {
		d.put(id, "max_active_runs: 4\n"+onFiles("DIR/in/", "run")+noTasks)
	}
	eventually(t, "the first files are committed", func() bool { return d.count(state, "SELECT count(*) FROM sluice.seen_files") > 0 })
	gateway.stop(syscall.SIGKILL)
	d.URL = d.services["gateway"].url()
	send(perRound)
	d.services["scheduler"].stop(syscall.SIGKILL)
	d.start("scheduler")
	d.wipeBroker(func() { send(perRound) })

	// One poller dies. The other wakes with a copy of the ledger that a third has made stale.
	pollers[0].stop(syscall.SIGKILL)
	pollers[1].freeze()
	send(perRound)
	third := d.start("sensor-poller")
	d.awaitLedger(2 * files)
	d.check(pollers[1].Process.Signal(syscall.SIGCONT))
	third.stop(syscall.SIGTERM)
	send(perRound)
	d.awaitLedger(2 * files)
	d.awaitChecks("one")
	d.awaitChecks("two")

	eventually(t, "all runs have ended", func() bool {
		return d.count(state, "SELECT (SELECT count(*) FROM sluice.inbox) + (SELECT count(*) FROM sluice.runs WHERE state <> 'success')") == 0
	})
	runs := d.count(state, "SELECT count(*) FROM sluice.runs")
	distinct := d.count(state, "SELECT count(DISTINCT (workflow, cause::json ->> 'file')) FROM sluice.runs")
	if runs != 2*files || distinct != runs {
		t.Errorf("%d files started %d runs of two workflows, of which %d are distinct", files, runs, distinct)
	}
}

func TestKillingSluiceUpLeavesEachArrivingFilesRowsThereOnce(t *testing.T) {
	const files = 60
	m := newMachine(t)
	m.write("flow", onFiles("in/*.csv", "run")+`
tasks:
  load: {type: csv.load, source: "{{ event.data.file }}", connection: local, table: claims, if_exists: append}
  archive: {type: file.move, needs: load, source: "{{ event.data.file }}", to: in/done/}`)
	for i := range files {
		m.drop(fmt.Sprintf("in/%d.csv", i), fmt.Sprintf("id\n%d\n", i), time.Time{})
	}
	data := pgtest.NewDatabase(t)
	awaitArchived := func(n int) {
		eventually(t, fmt.Sprintf("%d files are archived", n), func() bool { return len(must(filepath.Glob(m.path("in/done/*")))) >= n })
	}
	server := m.up("SLUICE_CONN_LOCAL=" + data)
	awaitArchived(1)
	server.stop(syscall.SIGKILL)
	m.up("SLUICE_CONN_LOCAL=" + data)
	awaitArchived(files)
	m.awaitRuns("state=success", files)
	m.awaitChecks("flow")
	conn := m.connect(data)
	rows, distinct := m.count(conn, "SELECT count(*) FROM claims"), m.count(conn, "SELECT count(DISTINCT id) FROM claims")
	if runs := len(m.runsWhere("workflow=flow")); runs != files || rows != files || distinct != files {
		t.Errorf("%d runs left %d rows, of which %d are distinct", runs, rows, distinct)
	}
}
