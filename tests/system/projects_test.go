package system

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (d *deployment) deployProject(project string, files map[string]string) {
	dir := d.t.TempDir()
	files["sluice.yaml"] = "project: " + project + "\n" + files["sluice.yaml"]
	for name, text := range files {
		must(0, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if deploy := d.cli("deploy", dir); deploy.exitCode() != 0 {
		d.t.Fatal(deploy.printed())
	}
}

func TestAProjectsTasksGetNoOtherProjectsSecrets(t *testing.T) {
	d, folder := deployWithSecretFolder(t, "scheduler", "script-runner", "sql-executor", "sensor-poller")
	finance := d.InProject("finance")
	must(finance.PutConnection(t.Context(), "ledger", d.dataURL))
	must(finance.PutVariable(t.Context(), "rate", "stored", ""))
	folder.put("variables-rate", "from the store")

	const uses = `params: {id: {type: string, default: ledger}}
tasks:
  query: {type: sql, connection: ledger, sql: SELECT 1}
  chosen: {type: sql, connection: "{{ params.id }}", sql: SELECT 1}
  sensor: {type: sql.sensor, connection: ledger, sql: SELECT 1}
  shell: {type: shell, connections: [ledger], command: "true"}
  python: {type: python, file: code.py, connections: ["*"]}
  host: {type: echo, value: "{{ conn.ledger.host }}"}
  variable: {type: echo, value: "{{ var.value.get('rate', 'default') }}"}`
	const code = "import sluice\ndef main():\n    sluice.connection('ledger')\n"
	d.deployProject("finance", map[string]string{"own.yaml": uses, "code.py": code})
	d.deployProject("sales", map[string]string{"other.yaml": uses, "code.py": code, "parent.yaml": "tasks: {child: {type: workflow, workflow: own}}"})

	d.expect(d.trigger("own"), record.Success) // so the executors have just had the connection
	for name, task := range d.expect(d.trigger("other"), record.Failed).Tasks {
		if task.State != record.Failed {
			t.Errorf("%s is %s", name, task.State)
		} else if !strings.Contains(*task.Error, "is only for the project finance, and this workflow belongs to sales") {
			t.Errorf("%s failed with %s", name, *task.Error)
		}
	}
	if output := string(d.expect(d.trigger("parent"), record.Success).Tasks["child"].Output); strings.Contains(output, "from the store") {
		t.Errorf("the parent has its child's outputs: %s", output)
	}
}

func TestAProjectLearnsOnlyTheStatesOfAnothersRuns(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const watcher = `on: {event: sluice.task.failed.v1, where: event.data.project == 'finance'}
tasks: {a: {type: echo, value: "{{ event.data.error }}"}}`
	d.deployProject("default", map[string]string{"plain.yaml": "tasks: {a: {type: echo, value: salaries}}"})
	d.deployProject("finance", map[string]string{"fails.yaml": "tasks: {a: {type: fail, message: salaries}}", "own.yaml": watcher})
	d.deployProject("sales", map[string]string{"other.yaml": watcher, "parent.yaml": `tasks:
  plain: {type: workflow, workflow: plain}
  fails: {type: workflow, workflow: fails, allow_failure: true}
  awaits: {type: wait, event: sluice.task.failed.v1, where: event.data.workflow == 'fails'}`})

	if tasks := must(json.Marshal(d.expect(d.trigger("parent"), record.Success).Tasks)); strings.Contains(string(tasks), "salaries") {
		t.Errorf("the parent has another project's output or error: %s", tasks)
	}
	for id, want := range map[string]string{"own": `"salaries"`, "other": `"the error is hidden, since it belongs to the project finance"`} {
		var runs []*api.Run
		eventually(t, id+" starts", func() bool {
			runs = must(d.Runs(t.Context(), url.Values{"workflow": {id}})).Runs
			return len(runs) > 0
		})
		if got := string(d.expect(runs[0].ID.String(), record.Success).Tasks["a"].Output); got != want {
			t.Errorf("%s got %s; want %s", id, got, want)
		}
	}
}

func TestAChildDoesNotTrustAnotherProjectsParams(t *testing.T) {
	d := deploy(t, "scheduler", "sensor-poller")
	outside := filepath.Join(t.TempDir(), "ledger.csv")
	must(0, os.WriteFile(outside, []byte("a\n"), 0o600))
	parent := "tasks: {child: {type: workflow, workflow: looks, params: {path: " + outside + "}}}"
	d.deployProject("finance", map[string]string{"own.yaml": parent, "looks.yaml": `params: {path: {type: string}}
tasks: {a: {type: file.sensor, path: "{{ params.path }}"}}`})
	d.deployProject("sales", map[string]string{"other.yaml": parent})

	d.expect(d.trigger("own"), record.Success)
	d.expect(d.trigger("other"), record.Failed)
}

func TestARejectionInAnotherProjectIsNotAskedAgain(t *testing.T) {
	d := deploy(t, "scheduler")
	d.deployProject("finance", map[string]string{"asks.yaml": "tasks: {sign_off: {type: approval}}"})
	parent := d.begin("tasks: {call: {type: workflow, workflow: asks, retries: 3, retry_delay: 0s}}")
	var waiting *api.ApprovalList
	eventually(t, "the child asks", func() bool {
		waiting = must(d.Approvals(t.Context(), nil))
		return waiting.Total == 1
	})
	must(d.AnswerApproval(t.Context(), waiting.Approvals[0].Run.String(), "sign_off", api.ApprovalAnswer{}))
	if call := d.expect(parent, record.Failed).Tasks["call"]; call.Attempts != 1 {
		t.Errorf("it took %d attempts", call.Attempts)
	}
}

func TestAnEnvironmentKeepsSchedulesFromFiring(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_ENVIRONMENT=dev", "SLUICE_VAR_SCHEMA=prod"}, "scheduler", "script-runner")
	const due = "schedule: '@once'\ntasks: {a: {type: echo, value: '{{ var.value.schema }}'}}"
	d.deployProject("quiet", map[string]string{"sluice.yaml": "environments: {dev: {schedules: false, variables: {schema: dev}}}", "off.yaml": due})
	d.deployProject("busy", map[string]string{"on.yaml": due})
	eventually(t, "the later deployment's schedule fires", func() bool { return len(must(d.InProject("busy").Runs(t.Context(), nil)).Runs) == 1 })

	if output := string(d.expect(d.trigger("off"), record.Success).Tasks["a"].Output); output != `"dev"` {
		t.Errorf("the variable is %s", output)
	}
	if runs := must(d.InProject("quiet").Runs(t.Context(), nil)).Runs; len(runs) != 1 || runs[0].Kind != record.Manual {
		t.Errorf("the project has %d runs", len(runs))
	}
	d.wantPrinted("why off", "Its schedule, @once (off in dev), has no run to come.")
}
