//go:build upgrade

package system

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func deployRelease(t *testing.T, services ...string) *deployment {
	d := prepareDeployment(t, []string{"SLUICE_WORKER_TIMEOUT=15s"})
	d.Client = &api.Client{URL: d.start(released(t, "bin/gateway")).url(), Token: token}
	for _, name := range services {
		d.start(released(t, "bin/"+name))
	}
	return d
}

const busyWorkflow = `
max_active_runs: 100
defaults: {connection: local}
tasks:
  append: {type: sql.load, for_each: [1, 2], source: [{run: "{{ run.id }}", n: "{{ item }}"}], table: writes, if_exists: append}
  insert: {type: sql, sql: "INSERT INTO writes VALUES ({{ run.id }}, 3)"}
  landed: {type: sql.sensor, needs: [append, insert], sql: "SELECT count(*) FROM writes WHERE run = {{ run.id }}", expected_result: 3}
  note: {type: shell, needs: landed, command: "echo {{ run.id }} >> DIR/notes"}
  child: {type: workflow, needs: note, workflow: leaf}`

// A load keeps some runs under way, through whichever gateway is the newest.
type load struct {
	gateway     atomic.Pointer[api.Client]
	asked, done atomic.Int64
}

func (l *load) keepUp(stop context.Context, t *testing.T) {
	for stop.Err() == nil {
		key := fmt.Sprint(l.asked.Add(1))
		var run *api.Run
		// The key makes it safe to ask again when a gateway has gone.
		eventually(t, "run "+key+" has ended", func() bool {
			client := l.gateway.Load()
			started, err := client.Trigger(t.Context(), "busy", api.Trigger{}, key, "")
			if err == nil {
				run, err = client.Run(t.Context(), started.ID.String(), api.DetailStates, waitTimeout)
			}
			return err == nil && run.State.Ended()
		})
		if run.State != record.Success {
			t.Errorf("run %s is %s: %s", key, run.State, must(l.gateway.Load().Why(t.Context(), run.ID.String(), "")))
		}
		l.done.Add(1)
	}
}

func (l *load) awaitMore(t *testing.T) {
	goal := l.done.Load() + 16
	eventually(t, "more runs have ended", func() bool { return l.done.Load() >= goal })
}

func TestTheReleaseIsUpgradedInAnyOrderUnderLoad(t *testing.T) {
	executors := []string{"sql-executor", "script-runner", "sensor-poller"}
	for _, order := range [][]string{
		slices.Concat(executors, []string{"scheduler", "gateway"}),
		slices.Concat([]string{"scheduler"}, executors, []string{"gateway"}),
		slices.Concat([]string{"gateway", "scheduler"}, executors),
	} {
		t.Run(order[0]+" first", func(t *testing.T) {
			d := deployRelease(t, append([]string{"scheduler"}, executors...)...)
			d.execute(d.dataURL, "CREATE TABLE writes (run text, n int)")
			d.put("busy", busyWorkflow)
			d.put("leaf", "tasks: {say: {type: echo}}")
			var l load
			l.gateway.Store(d.Client)
			loading, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			defer clients.Wait()
			defer stop()
			for range 8 {
				clients.Go(func() { l.keepUp(loading, t) })
			}
			for _, name := range order {
				l.awaitMore(t)
				old := d.services[name]
				upgraded := d.start(name)
				l.awaitMore(t)
				if name == "gateway" {
					d.Client = &api.Client{URL: upgraded.url(), Token: token}
					l.gateway.Store(d.Client)
					d.put("busy", busyWorkflow)
				}
				old.stop(syscall.SIGTERM)
			}
			l.awaitMore(t)
			stop()
			clients.Wait()

			data := d.connect(d.dataURL)
			runs := int(l.done.Load())
			rows := d.count(data, "SELECT count(*) FROM writes")
			distinct := d.count(data, "SELECT count(DISTINCT (run, n)) FROM writes")
			if notes := len(d.lines("notes")); rows != 3*runs || distinct != rows || notes != runs {
				t.Errorf("%d runs left %d rows, %d of them distinct, and %d notes", runs, rows, distinct, notes)
			}
			t.Logf("%d runs", runs)
		})
	}
}

func TestNewKeysAreKeptFromTheServicesOfTheRelease(t *testing.T) {
	d := deployRelease(t, "scheduler", "script-runner")
	d.Client = &api.Client{URL: d.start("gateway").url(), Token: token}
	const definition = "tasks: {lenient: {type: shell, strict: false, command: 'false; true'}, plain: {type: shell, command: 'true'}}"
	if _, err := d.PutWorkflow(t.Context(), "flow", []byte(definition)); err == nil || !strings.Contains(err.Error(), "schedulers do not know") {
		t.Errorf("beside only an old scheduler, deploying gave %v", err)
	}

	d.start("scheduler")
	run := d.begin(definition)
	d.awaitTask(run, "plain", record.Success)
	d.awaitWhy(run, "lenient", "it needs format 2, which no script-runner knows")
	d.start("script-runner")
	if attempts := d.expect(run, record.Success).Tasks["lenient"].Attempts; attempts != 1 {
		t.Errorf("it took %d attempts", attempts)
	}
}
