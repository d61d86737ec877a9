package system

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (d *deployment) execute(url, sql string, args ...any) {
	d.t.Helper()
	if _, err := d.connect(url).Exec(d.t.Context(), sql, args...); err != nil {
		d.t.Fatal(err)
	}
}

// breakArtifacts puts a file where the runs' folders go, so that nothing can be stored for a run.
func (d *deployment) breakArtifacts() (mend func()) {
	runs := filepath.Join(d.setting("SLUICE_ARTIFACTS_URL"), "runs")
	if err := os.WriteFile(runs, nil, 0o600); err != nil {
		d.t.Fatal(err)
	}
	return func() { _ = os.Remove(runs) }
}

func (d *deployment) wantNoReloads() {
	d.t.Helper()
	if reloads := d.services["scheduler"].metric("sluice_scheduler_errors_total"); reloads > 0 {
		d.t.Errorf("the scheduler dropped its shards %v times", reloads)
	}
}

func TestABrokenArtifactStoreHoldsUpOnlyTheRunsThatNeedIt(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	mend := d.breakArtifacts()
	for id, size := range map[string]int{"medium": 70_000, "large": 300_000} {
		d.put(id, fmt.Sprintf("schedule: '@once'\nparams: {text: %s}\ntasks: {say: {type: echo, value: '{{ params.text | length }}'}}", strings.Repeat("x", size)))
	}
	d.expect(d.awaitRuns("workflow=medium", 1)[0].ID.String(), record.Success)
	large := d.awaitRuns("workflow=large", 1)[0].ID.String()
	d.awaitWhy(large, "", "cannot write to the artifact store")

	d.put("flow", "params: {n: 1}\ntasks: {each: {type: noop, for_each: \"{{ ['x' * params.n] }}\"}}")
	var waiting []string
	for range 3 {
		waiting = append(waiting, must(d.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(`{"n": 70000}`)}, "", "")).ID.String())
		d.awaitWhy(waiting[len(waiting)-1], "each", "cannot write to the artifact store")
	}
	d.expect(d.trigger("flow"), record.Success)

	stream := publisher(t, d.broker.ClientURL())
	for id, n := range map[string]int{"big": 70_000, "small": 1} {
		data := fmt.Sprintf(`{"workflow": "flow", "params": {"note": %q}}`, strings.Repeat("x", n))
		must(stream.Publish(t.Context(), "sluice.trigger.test", []byte(cloudEvent(id, "sluice.run.requested.v1", data))))
	}
	d.awaitRuns("event_id=small", 1)

	must(d.Cancel(t.Context(), waiting[0], waitTimeout))
	d.expect(waiting[0], record.Cancelled)
	mend()
	for _, run := range []string{large, waiting[1], waiting[2], d.awaitRuns("event_id=big", 1)[0].ID.String()} {
		d.expect(run, record.Success)
	}
	d.wantNoReloads()
}

func TestALostListFailsItsTaskAndHoldsUpNoOtherRun(t *testing.T) {
	d := deploy(t, "scheduler")
	d.put("flow", `
params: {items: 2000}
tasks: {each: {type: echo, max_parallel: 2, for_each: "{{ ['x' * 50] * params.items }}"}}`)
	runs := []string{d.trigger("flow"), d.trigger("flow")}
	for _, run := range runs {
		d.awaitTask(run, "each", record.Running)
		if err := os.RemoveAll(filepath.Join(d.setting("SLUICE_ARTIFACTS_URL"), "runs", run)); err != nil {
			t.Fatal(err)
		}
	}
	d.services["scheduler"].stop(syscall.SIGTERM)
	d.start("scheduler")
	d.start("script-runner")
	for _, run := range runs {
		wantParts(t, errorOf(d.expect(run, record.Failed).Tasks["each"]), "its list of items cannot be read", "an artifact is missing")
	}
	d.expect(must(d.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(`{"items": 2}`)}, "", "")).ID.String(), record.Success)
	d.rerun(runs[0], api.Clearing{}, record.Success)
}

func TestAPanicOnOneRunFailsThatRun(t *testing.T) {
	d := deploy(t, "scheduler")
	d.put("flow", "tasks: {each: {type: echo, for_each: [1, 2]}}")
	damaged := d.trigger("flow")
	sound := d.trigger("flow")
	d.awaitTask(damaged, "each", record.Running)
	d.services["scheduler"].stop(syscall.SIGTERM)
	d.execute(d.stateURL, "UPDATE sluice.tasks SET item = 7 WHERE run = $1 AND item = 1", damaged)

	d.start("scheduler")
	d.start("script-runner")
	wantParts(t, d.expect(damaged, record.Failed).Error, "a fault in the scheduler")
	d.expect(sound, record.Success)
}
