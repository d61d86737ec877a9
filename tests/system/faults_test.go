package system

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A valve passes connections on until it is shut, and from then on swallows what the client sends.
type valve struct {
	net.Listener
	shut atomic.Bool
}

func newValve(t *testing.T, target string) *valve {
	v := &valve{Listener: listen()}
	t.Cleanup(func() { v.Close() })
	go func() {
		for client, err := v.Accept(); err == nil; client, err = v.Accept() {
			server := must(net.Dial("tcp", target))
			go func() { _, _ = io.Copy(client, server) }()
			go func() { _, _ = io.Copy(throttled{server, v}, client); server.Close() }()
		}
	}()
	return v
}

type throttled struct {
	io.Writer
	*valve
}

func (w throttled) Write(p []byte) (int, error) {
	if w.shut.Load() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

func TestSchedulerKilledBetweenCommitAndPublish(t *testing.T) {
	d := deploy(t, "script-runner")
	valve := newValve(t, d.broker.Addr().String())
	doomed := d.start("scheduler", "SLUICE_NATS_URL=nats://"+valve.Addr().String())
	valve.shut.Store(true)
	run := d.begin("tasks: {write: {type: shell, command: echo once >> DIR/writes}}")
	d.awaitTask(run, "write", record.Queued)
	doomed.stop(syscall.SIGKILL)
	if writes := d.lines("writes"); len(writes) != 0 {
		t.Fatal("the command got through")
	}

	d.start("scheduler")
	if attempts := d.expect(run, record.Success).Tasks["write"].Attempts; attempts != 1 || len(d.lines("writes")) != 1 {
		t.Errorf("%d attempts wrote %v", attempts, d.lines("writes"))
	}
}

func TestWorkerKilledDuringAnEffect(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin("tasks: {write: {type: shell, command: 'echo once >> DIR/writes; sleep 600 & echo $! > DIR/pid; wait'}}")
	child := d.awaitPID("pid")
	d.services["script-runner"].stop(syscall.SIGKILL)
	d.start("script-runner")

	if task := d.expect(run, record.Failed).Tasks["write"]; !strings.Contains(errorOf(task), "outcome unknown") || len(d.lines("writes")) != 1 {
		t.Errorf("the task failed with %q, and wrote %v", errorOf(task), d.lines("writes"))
	}
	eventually(t, "the dead worker's processes are gone", func() bool { return !alive(child) })
}

func TestWorkerKilledDuringARepeatableWrite(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor")
	data := d.connect(d.dataURL)
	d.count(data, "SELECT 1 FROM pg_advisory_lock(7)")
	run := d.begin(`tasks: {build: {type: sql.transform, connection: local, table: built, sql: "SELECT 1 AS n FROM pg_advisory_xact_lock(7)"}}`)
	eventually(t, "the query waits", func() bool {
		return d.count(data, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'") == 1
	})
	d.services["sql-executor"].stop(syscall.SIGKILL)
	d.count(data, "SELECT 1 FROM pg_advisory_unlock(7)")
	d.start("sql-executor")

	if attempts := d.expect(run, record.Success).Tasks["build"].Attempts; attempts != 2 || d.count(data, "SELECT count(*) FROM built") != 1 {
		t.Errorf("after %d attempts the table does not have one row", attempts)
	}
}

func TestWorkerThatIsStoppedFinishesWhatItHas(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_DRAIN_TIMEOUT=1m"}, "scheduler", "script-runner")
	run := d.begin("tasks: {slow: {type: shell, command: 'echo $$ > DIR/pid; " + waitForGo + "'}}")
	d.awaitPID("pid")
	worker := d.services["script-runner"]
	_ = worker.Process.Signal(syscall.SIGTERM)
	d.release()
	if code := worker.exitCode(); code != 0 {
		t.Errorf("the worker exited with %d", code)
	}
	d.expect(run, record.Success)
}

func TestWipedBroker(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin(`
tasks:
  running: {type: shell, command: 'echo running >> DIR/writes; ` + waitForGo + `; echo 1 > DIR/done'}
  queued: {type: sql, connection: local, sql: SELECT 1}
  after: {type: shell, command: echo after >> DIR/writes, needs: [running, queued]}`)
	d.awaitTask(run, "running", record.Running)
	var later string
	d.wipeBroker(func() {
		// The result is ready, and a new run is asked for, while there is no broker at all.
		d.release()
		d.awaitPID("done")
		d.put("later", "tasks: {hello: {type: echo}}")
		later = d.trigger("later")
		d.awaitTask(later, "hello", record.Queued)
	})
	d.start("sql-executor")

	d.expect(later, record.Success)
	for name, task := range d.expect(run, record.Success).Tasks {
		if task.Attempts != 1 {
			t.Errorf("%s took %d attempts", name, task.Attempts)
		}
	}
	if writes := d.lines("writes"); !slices.Equal(writes, []string{"running", "after"}) {
		t.Errorf("the tasks wrote %v", writes)
	}
}

func TestALogOutlastsTheBrokerThatHadIt(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin("tasks: {print: {type: shell, command: '" + waitForGo + "; echo kept'}}")
	d.awaitTask(run, "print", record.Running)
	d.services["gateway"].stop(syscall.SIGKILL)
	d.release()
	state := d.connect(d.stateURL)
	eventually(t, "the run ends", func() bool { return d.count(state, "SELECT count(ended_at) FROM sluice.runs") == 1 })
	d.wipeBroker(func() {})
	d.start("gateway")
	eventually(t, "the log is stored", func() bool { return d.count(state, "SELECT count(*) FROM sluice.logs WHERE text = E'kept\\n'") == 1 })
}

func TestFormerOwnerIsFencedOff(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	former := d.services["scheduler"]
	run := d.begin(`
tasks:
  first: {type: shell, command: '` + waitForGo + `'}
  second: {type: shell, command: echo once >> DIR/writes, needs: first}`)
	d.awaitTask(run, "first", record.Running)
	former.freeze()
	d.release()
	d.start("scheduler")
	ended := d.expect(run, record.Success).EndedAt

	// It wakes with the result of the first task still in its socket, and believes that it owns the shard.
	_ = former.Process.Signal(syscall.SIGCONT)
	former.awaitOutput("another scheduler has taken over")
	eventually(t, "the two share the shards", func() bool {
		return former.metric("sluice_scheduler_shards") == 8 && d.services["scheduler"].metric("sluice_scheduler_shards") == 8
	})
	if again := d.expect(run, record.Success).EndedAt; !again.Std().Equal(ended.Std()) || len(d.lines("writes")) != 1 {
		t.Errorf("the run ended at %v and at %v, and wrote %v", ended.Std(), again.Std(), d.lines("writes"))
	}
}

func TestEveryWriteHappensOnceThroughAStormOfFaults(t *testing.T) {
	const workflows, items = 6, 150
	d := deployWith(t, []string{"SLUICE_CONCURRENCY=2", "SLUICE_WORKER_TIMEOUT=30s"}, "scheduler", "scheduler", "sql-executor", "sql-executor")
	data := d.connect(d.dataURL)
	state := d.connect(d.stateURL)
	must(data.Exec(t.Context(), "CREATE TABLE writes (key text)"))
	var runs []string
	for i := range workflows {
		d.put(fmt.Sprint("flow", i), fmt.Sprintf(`
tasks:
  write:
    type: sql
    connection: local
    for_each: "{{ range(%d) | list }}"
    max_parallel: 3
    sql: INSERT INTO writes SELECT '%d/{{ item }}' FROM pg_sleep(0.005)`, items, i))
		runs = append(runs, d.trigger(fmt.Sprint("flow", i)))
	}
	for i, fault := range []func(){
		func() { d.services["scheduler"].stop(syscall.SIGKILL); d.start("scheduler") },
		func() { d.wipeBroker(func() {}) },
		func() {
			d.count(state, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
		},
		func() { d.services["scheduler"].stop(syscall.SIGTERM) },
	} {
		eventually(t, "more is written", func() bool { return d.count(data, "SELECT count(*) FROM writes") >= (i+1)*100 })
		fault()
	}
	eventually(t, "the runs end", func() bool { return d.count(state, "SELECT count(ended_at) FROM sluice.runs") == workflows })
	if d.count(state, "SELECT count(*) FROM sluice.runs WHERE state = 'success'") != workflows {
		d.expect(runs[0], record.Success)
		t.Error("not all runs succeeded")
	}
	if all, distinct := d.count(data, "SELECT count(*) FROM writes"), d.count(data, "SELECT count(DISTINCT key) FROM writes"); all != workflows*items || distinct != all {
		t.Errorf("%d writes, %d of them distinct, for %d items", all, distinct, workflows*items)
	}
}

func TestCancellingAndTimeOutsStopQueriesAndProcesses(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner", "sql-executor")
	data := d.connect(d.dataURL)
	sleeping := func() int {
		return d.count(data, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
	}
	const definition = `
tasks:
  query: {type: sql, connection: local, sql: SELECT pg_sleep(600)}
  process: {type: shell, command: 'sleep 600 & echo $! > DIR/{{ run.id }}; wait'}
  after: {type: echo, needs: [query, process]}`

	run := d.begin(definition)
	child := d.awaitPID(run)
	eventually(t, "the query runs", func() bool { return sleeping() == 1 })
	if cli := d.cli("cancel", run); cli.exitCode() != 0 {
		t.Fatal(cli.printed())
	}
	for name, task := range d.expect(run, record.Cancelled).Tasks {
		if task.State != record.Cancelled {
			t.Errorf("%s is %s", name, task.State)
		}
	}
	eventually(t, "both have stopped", func() bool { return sleeping() == 0 && !alive(child) })

	run = d.begin("defaults: {timeout: 1s}" + definition)
	child = d.awaitPID(run)
	if tasks := d.expect(run, record.Failed).Tasks; errorOf(tasks["query"]) != "timed out after 1s" || errorOf(tasks["process"]) != "timed out after 1s" {
		t.Errorf("the errors are %q and %q", errorOf(tasks["query"]), errorOf(tasks["process"]))
	}
	eventually(t, "both have stopped", func() bool { return sleeping() == 0 && !alive(child) })
}
