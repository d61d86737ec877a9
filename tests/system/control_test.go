package system

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (d *deployment) awaitWhy(run, task, want string) {
	d.t.Helper()
	var got string
	defer func() {
		if d.t.Failed() {
			d.t.Logf("the last reason was: %s", got)
		}
	}()
	eventually(d.t, "the reason is "+want, func() bool {
		got = must(d.Why(d.t.Context(), run, task)).String()
		return strings.Contains(got, want)
	})
}

// overlap is the most tasks that ran at once, by the + and - that they wrote to a file.
func (d *deployment) overlap(file string) (most int) {
	now := 0
	for _, mark := range d.lines(file) {
		now += map[string]int{"+": 1, "-": -1}[mark]
		most = max(most, now)
	}
	return most
}

func TestAPoolHoldsAcrossWorkflowsAndSchedulers(t *testing.T) {
	d := deploy(t, "scheduler", "scheduler", "script-runner", "script-runner")
	eventually(t, "the schedulers share the shards", func() bool { return d.services["scheduler"].metric("sluice_scheduler_shards") == 8 })
	var runs []string
	for i := range 8 {
		d.put(fmt.Sprint("flow", i), `
pools: {p: 3}
tasks: {each: {type: shell, for_each: [1, 2, 3, 4], pool: p, command: 'echo + >> DIR/marks; sleep 0.05; echo - >> DIR/marks'}}`)
	}
	for i := range 8 {
		runs = append(runs, d.trigger(fmt.Sprint("flow", i)))
	}
	for _, run := range runs {
		d.expect(run, record.Success)
	}
	if most, pool := d.overlap("marks"), must(d.Pools(t.Context())).Pools[0]; most > 3 || pool.Used+pool.Waiting != 0 {
		t.Errorf("%d ran at once, and the pool is left as %+v", most, pool)
	}
}

func TestAFullPoolNeverStarvesAnother(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	stuck := d.begin(`
pools: {full: 2, other: 1}
tasks:
  many: {type: shell, for_each: "{{ range(2000) | list }}", pool: full, priority: 9, command: 'sleep 600'}
  one: {type: echo, pool: other}`)
	d.awaitTask(stuck, "one", record.Success)
	d.awaitWhy(stuck, "many[5]", "many[5] waits for pool full: 2 of 2 slots are held by many[0] and many[1].")
	d.put("other", "tasks: {pooled: {type: echo, pool: other}, free: {type: echo}}")
	d.expect(d.trigger("other"), record.Success)

	if err := d.DeletePool(t.Context(), "full"); err == nil {
		t.Error("a pool that is in use was removed")
	}
	for definition, want := range map[string]string{"pool: ful": `unknown pool "ful"; did you mean "full"?`, "pool: full, pool_slots: 3": "needs 3 slots, but pool full has 2"} {
		if _, err := d.PutWorkflow(t.Context(), "wrong", []byte("tasks: {a: {type: echo, "+definition+"}}")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", definition, err)
		}
	}
	must(d.Cancel(t.Context(), stuck, waitTimeout))
	if pool := must(d.Pools(t.Context())).Pools[0]; pool.Used+pool.Waiting != 0 {
		t.Errorf("after cancelling, the pool is %+v", pool)
	}
}

func TestPrioritiesOrderALineButNeverOvertakeAWideTaskForEver(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	must(d.SetPool(t.Context(), "p", api.PoolSettings{Slots: 2}))
	put := func(id, keys, command string) string {
		d.put(id, fmt.Sprintf("tasks: {%s: {type: shell, pool: p, %s command: '%secho %[1]s >> DIR/order'}}", id, keys, command))
		return d.trigger(id)
	}
	d.awaitTask(put("holder", "", waitForGo+"; "), "holder", record.Running)
	d.awaitWhy(put("wide", "pool_slots: 2,", ""), "wide", "where it needs 2 slots: 1 of 2 slots are held by holder")
	low := put("low", "pool_slots: 2, priority: 1,", "")
	high := put("high", "priority: 5,", "")
	d.awaitWhy(low, "low", "waits for pool p")
	d.awaitWhy(high, "high", "the rest are kept for wide")
	d.release()
	d.expect(low, record.Success)
	if order := d.lines("order"); !slices.Equal(order, []string{"holder", "wide", "high", "low"}) {
		t.Errorf("they ran as %v", order)
	}
}

func TestMaxConnectionsHoldsAcrossExecutors(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor", "sql-executor")
	must(d.PutConnection(t.Context(), "small", d.dataURL+"&max_connections=2"))
	run := d.expect(d.begin(`
tasks:
  named: {type: sql, connection: small, for_each: "{{ range(10) | list }}", sql: &count "SELECT (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND backend_type = 'client backend') AS n FROM pg_sleep(0.05)"}
  rendered: {type: sql, connection: "{{ item }}", for_each: "{{ ['small'] * 10 }}", sql: *count}
  most: {type: branch, choose: "{{ 'within' if (tasks.named.output + tasks.rendered.output) | map(attribute='rows.0.n') | max <= 2 }}"}
  within: {type: noop, needs: most}`), record.Success)
	if run.Tasks["within"].State != record.Success {
		t.Errorf("more than two queries ran at once: %s", run.Tasks["named"].Output)
	}
}

func TestANamedQueueWaitsForItsExecutor(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin("tasks: {heavy: {type: echo, queue: gpu}, after: {type: echo, needs: heavy}, query: {type: sql, connection: local, sql: x, if: false}}")
	d.awaitWhy(run, "after", "after waits for heavy, which is queued: no script-runner with gpu in SLUICE_QUEUES is connected.")
	d.awaitWhy(run, "query", "its condition was false")
	d.services["script-runner"].stop(syscall.SIGTERM)
	d.start("script-runner", "SLUICE_QUEUES=gpu,default", "SLUICE_CONCURRENCY=1")
	d.expect(run, record.Success)
}

func TestASensorKeepsItsDeadlineThroughRestartsAndWritesNothing(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller")
	state := d.connect(d.stateURL)
	run := d.begin(`
defaults: {poke_interval: 20ms}
tasks:
  never: {type: sql.sensor, connection: local, sql: SELECT 0, timeout: 3s, retries: 3}
  lands: {type: file.sensor, path: DIR/go}`)
	d.awaitTask(run, "never", record.Waiting)
	d.awaitTask(run, "lands", record.Waiting)
	deadline := must(d.Run(t.Context(), run, api.DetailStates, 0)).Tasks["never"].Deadline.Std()
	const version = "SELECT xmin::text::bigint FROM sluice.tasks WHERE task = 'lands'"
	written := d.count(state, version)
	d.services["scheduler"].stop(syscall.SIGTERM)
	d.services["sensor-poller"].stop(syscall.SIGKILL)
	d.start("scheduler")
	if after := must(d.Run(t.Context(), run, api.DetailStates, 0)).Tasks["never"]; after.Deadline != nil && !after.Deadline.Std().Equal(deadline) {
		t.Errorf("the deadline moved from %v to %v", deadline, after.Deadline.Std())
	}
	d.start("sensor-poller")
	d.awaitTask(run, "never", record.Failed)
	if d.count(state, version) != written || len(must(d.Logs(t.Context(), run, "lands", 0)).Chunks) > 0 {
		t.Error("checks that found nothing were stored")
	}
	d.release()
	tasks := d.expect(run, record.Failed).Tasks
	if never := tasks["never"]; never.Attempts != 1 || !strings.HasPrefix(errorOf(never), "timed out after 3s") || tasks["lands"].State != record.Success {
		t.Errorf("after %d attempts: %s; the other is %s", never.Attempts, errorOf(never), tasks["lands"].State)
	}
}

func TestChildWorkflows(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("double", "params: {n: {type: integer}}\ntasks: {result: {type: echo, value: '{{ 12 // params.n }}'}}")
	run := d.expect(d.begin(`
tasks:
  each: {type: workflow, workflow: double, for_each: [2, 3], params: {n: "{{ item }}"}}
  sum: {type: echo, value: "{{ tasks.each.output | sum(attribute='tasks.result.output') }}"}
  failing: {type: workflow, workflow: double, params: {n: 0}}
  missing: {type: workflow, workflow: nowhere}`), record.Failed)
	children := d.runsWhere("parent=" + run.ID.String())
	if sum := string(run.Tasks["sum"].Output); sum != "10" || len(children) != 3 || children[0].TraceID != run.TraceID {
		t.Errorf("the sum is %s, of %d children", sum, len(children))
	}
	if failing, missing := errorOf(run.Tasks["failing"]), errorOf(run.Tasks["missing"]); !strings.Contains(failing, "of double failed: result:") || !strings.Contains(missing, "no workflow") {
		t.Errorf("the errors are %q and %q", failing, missing)
	}

	d.put("sleeper", sleeper)
	parent := d.begin("tasks: {child: {type: workflow, workflow: sleeper}}")
	process := d.awaitPID("pid")
	must(d.Cancel(t.Context(), parent, waitTimeout))
	d.expect(d.runsWhere("parent=" + parent)[0].ID.String(), record.Cancelled)
	eventually(t, "the child's process is gone", func() bool { return !alive(process) })

	d.put("loop", "max_active_runs: 200\ntasks: {again: {type: workflow, workflow: loop}}")
	d.expect(d.trigger("loop"), record.Failed)
}

func TestWorkflowsThatWaitForEachOther(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const relay = `
max_active_runs: 1
params: {n: %d, gated: %t}
tasks:
  gate: {type: wait, event: go, if: params.gated}
  next: {type: workflow, workflow: %s, needs: gate, trigger_rule: none_failed, if: params.n, params: {n: "{{ params.n - 1 }}", gated: false}}`
	d.put("a", fmt.Sprintf(relay, 4, false, "b"))
	d.put("b", fmt.Sprintf(relay, 1, true, "a"))
	d.expect(d.trigger("a"), record.Success)

	// Runs that began apart lend each other nothing, since that would break the limit.
	d.put("a", fmt.Sprintf(relay, 1, true, "b"))
	first := d.trigger("a")
	second := d.trigger("b")
	d.awaitTask(first, "gate", record.Waiting)
	d.awaitTask(second, "gate", record.Waiting)
	d.post(cloudEvent("one", "go", "{}"))
	const deadlock = "deadlock: every place in max_active_runs of a and b"
	d.awaitWhy(first, "", deadlock)
	d.awaitWhy(d.runsWhere("parent=" + first)[0].ID.String(), "", deadlock)
	must(d.Cancel(t.Context(), second, waitTimeout))
	d.expect(first, record.Success)
}

func TestClearingWithTheLatestVersion(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const first = "params: {n: 1}\ntasks:\n  once: {type: shell, command: echo x >> DIR/writes, for_each: [1]}\n"
	run := d.begin(first + "  broken: {type: fail, needs: once}\n  gone: {type: noop}")
	d.expect(run, record.Failed)
	d.put("flow", strings.Replace(first, "n: 1", "n: 2", 1)+"  broken: {type: echo, value: '{{ tasks.once.output | length }}'}\n  added: {type: echo, value: '{{ params.n }}'}")
	preview := must(d.Clear(t.Context(), run, api.Clearing{Failed: true, Latest: true, DryRun: true}))
	if fmt.Sprint(preview.Cleared) != "[broken added]" || preview.Run.State != record.Failed {
		t.Errorf("the dry run clears %v", preview.Cleared)
	}
	must(d.Clear(t.Context(), run, api.Clearing{Failed: true, Latest: true}))
	tasks := d.expect(run, record.Success).Tasks
	if string(tasks["broken"].Output) != "1" || string(tasks["added"].Output) != "2" || tasks["broken"].Attempts != 2 || len(d.lines("writes")) != 1 {
		t.Errorf("the outputs are %s and %s", tasks["broken"].Output, tasks["added"].Output)
	}
}
