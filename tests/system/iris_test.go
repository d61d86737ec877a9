package system

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

func TestTheIRISExamplesRunOnTheSimulator(t *testing.T) {
	t.Parallel()
	env := []string{"SLUICE_HOME=" + t.TempDir(), "SLUICE_DATABASE_URL=" + pgtest.NewDatabase(t)}
	run := startProcess(t, env, "sluice-sim", "iris", "--max-connections", "5", "--", filepath.Join(binaries, "sluice"), "run", "../../examples/iris/all.yaml")
	if run.exitCode() != 0 || !strings.Contains(run.printed(), "| North America |           34 |   2244210.22 |") {
		t.Error(run.printed())
	}
	if code := startProcess(t, nil, "sluice-sim", "iris", "--", "/bin/sh", "-c", "exit 7").exitCode(); code != 7 {
		t.Errorf("the command's exit code became %d", code)
	}
}

func TestIRISTasksGoToTheirOwnExecutorAndDefaultConnection(t *testing.T) {
	d := deploy(t, "scheduler")
	const workflow = `
tasks:
  load: {type: sql.load, source: [{n: 1}, {n: 2}]}
  sum: {type: sql, connection: "{{ 'iris_' ~ 'default' }}", sql: "SELECT SUM(n) AS total FROM {{ tasks.load.output }}"}`
	if _, err := d.PutWorkflow(t.Context(), "early", []byte(workflow)); err == nil || !strings.Contains(err.Error(), "task load needs connection") {
		t.Errorf("without iris_default: %v", err)
	}
	server := iristest.Start(t, irissim.Options{})
	must(d.PutConnection(t.Context(), "iris_default", server.URI))
	run := d.begin(workflow)
	d.awaitWhy(run, "load", "no iris-executor is connected")
	d.start("iris-executor")
	if output := string(d.expect(run, record.Success).Tasks["sum"].Output); !strings.Contains(output, `"total":3`) {
		t.Error(output)
	}
	d.wantProbe(server.URI, "", true, "signed in")
	d.wantProbe(strings.Replace(server.URI, ":SYS@", ":hunter2@", 1), "", false, "Access Denied")
}
