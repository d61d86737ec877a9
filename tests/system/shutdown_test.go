package system

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

const (
	awaitedCommand = "{type: shell, command: 'echo $$ > DIR/pid; " + waitForGo + "; echo done >> DIR/writes'}"
	waitingOnLocks = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"
)

func (d *deployment) awaitLockWaiters(n int) {
	d.t.Helper()
	data := d.connect(d.dataURL)
	eventually(d.t, fmt.Sprint(n, " queries wait on the lock"), func() bool { return d.count(data, waitingOnLocks) == n })
}

func TestAStoppingExecutorWaitsForWhatCannotBeRepeatedAndHandsBackTheRest(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor")
	data := d.connect(d.dataURL)
	must(data.Exec(t.Context(), "CREATE TABLE writes (n int); SELECT pg_advisory_lock(7)"))
	run := d.begin(`
defaults: {connection: local}
tasks:
  insert: {type: sql, sql: "INSERT INTO writes SELECT 1 FROM pg_advisory_xact_lock_shared(7)"}
  build: {type: sql.transform, table: built, sql: "SELECT 1 AS n FROM pg_advisory_xact_lock_shared(7)"}`)
	d.awaitLockWaiters(2)
	stopping := d.services["sql-executor"]
	_ = stopping.Process.Signal(syscall.SIGTERM)
	stopping.awaitOutput("insert of flow (run " + run + "), running for")
	d.awaitTask(run, "build", record.Queued)

	d.start("sql-executor")
	must(data.Exec(t.Context(), "SELECT pg_advisory_unlock(7)"))
	tasks := d.expect(run, record.Success).Tasks
	if got := fmt.Sprint(tasks["insert"].Attempts, tasks["build"].Attempts, d.count(data, "SELECT count(*) FROM writes"), stopping.exitCode()); got != "1 2 1 0" {
		t.Errorf("the attempts, the rows and the exit code are %s", got)
	}
}

func TestASecondSignalStopsWhatAnExecutorWaitsFor(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_WORKER_TIMEOUT=10m"}, "scheduler", "script-runner")
	run := d.begin("tasks: {write: " + awaitedCommand + "}")
	child := d.awaitPID("pid")
	stopping := d.services["script-runner"]
	_ = stopping.Process.Signal(syscall.SIGTERM)
	stopping.awaitOutput("a second signal stops them")
	stopping.stop(syscall.SIGTERM)
	if cause := errorOf(d.expect(run, record.Failed).Tasks["write"]); cause != "outcome unknown: the executor was shut down" || alive(child) {
		t.Errorf("it failed with %q; the command is alive: %t", cause, alive(child))
	}
}

func TestUpServesItsTasksUntilTheyHaveEnded(t *testing.T) {
	m := newMachine(t)
	m.write("flow", `
tasks:
  write: `+awaitedCommand+`
  build: {type: sql.transform, connection: local, table: built, sql: "SELECT 1 AS n FROM pg_sleep({{ 600 if run.attempt == 1 else 0 }})"}
  after: {type: shell, command: echo after >> DIR/writes, needs: write}`)
	server := m.up()
	run := m.trigger("flow")
	m.awaitPID("pid")
	m.awaitTask(run, "build", record.Running)
	_ = server.Process.Signal(syscall.SIGTERM)
	server.awaitOutput("Waiting for 1 task that cannot be repeated")
	m.awaitTask(run, "build", record.Queued)
	if why := m.sluice("why", run, "write"); why.exitCode() != 0 || !strings.Contains(why.printed(), "is running") {
		t.Errorf("why says: %s", why.printed())
	}
	status, cause := fetch(must(http.NewRequest(http.MethodGet, m.URL+"/readyz", nil)))
	if status != http.StatusServiceUnavailable || !strings.Contains(cause, "shutting down") {
		t.Errorf("/readyz gives %d: %s", status, cause)
	}
	m.release()
	if code := server.exitCode(); code != 0 {
		t.Errorf("it exited with %d", code)
	}

	m.up()
	if attempts := m.expect(run, record.Success).Tasks["write"].Attempts; attempts != 1 || fmt.Sprint(m.lines("writes")) != "[done after]" {
		t.Errorf("%d attempts; the tasks wrote %v", attempts, m.lines("writes"))
	}
}

func TestAStoppingExecutorWaitsForALogStreamThatIsAway(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin("tasks: {print: {type: shell, command: '" + waitForGo + "; echo kept'}}")
	d.awaitTask(run, "print", record.Running)
	// Only a gateway makes the stream again.
	d.services["gateway"].stop(syscall.SIGKILL)
	d.wipeBroker(d.release)
	state := d.connect(d.stateURL)
	eventually(t, "the run ends", func() bool { return d.count(state, "SELECT count(ended_at) FROM sluice.runs") == 1 })

	stopping := d.services["script-runner"]
	_ = stopping.Process.Signal(syscall.SIGTERM)
	stopping.awaitOutput("waiting for the log stream")
	d.start("gateway")
	if code := stopping.exitCode(); code != 0 || d.count(state, "SELECT count(*) FROM sluice.logs WHERE text = E'kept\\n'") != 1 {
		t.Errorf("it exited with %d, before its log was stored", code)
	}
}
