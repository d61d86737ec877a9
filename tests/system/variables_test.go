package system

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func (d *deployment) setVariable(name, value string) {
	must(d.PutVariable(d.t.Context(), name, value, ""))
}

func TestTheEnvironmentWinsOverAStoredVariable(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_VAR_A=sluice", "AIRFLOW_VAR_A=airflow", "AIRFLOW_VAR_B=airflow"}, "scheduler", "script-runner")
	for _, name := range []string{"a", "b", "c", "odd/name é"} {
		d.setVariable(name, "stored")
	}
	d.setVariable("empty", "")
	d.setVariable("largest", strings.Repeat("x", 499_998))
	run := d.expect(d.begin(`
tasks:
  say:
    type: echo
    value: "{{ [var.value.a, var.value.b, var.value.c, var.value['odd/name é'], var.value.empty, var.value.get('d'), var.value.largest | length] }}"`),
		record.Success)
	if output := string(run.Tasks["say"].Output); output != `["sluice","airflow","stored","stored","",null,499998]` {
		t.Errorf("got %s", output)
	}
}

func TestASecretVariableIsShownNowhere(t *testing.T) {
	d := deployWith(t, []string{"SLUICE_VAR_ENV_TOKEN=hunter2-env"}, "scheduler", "script-runner", "sql-executor")
	overheard := d.overhear()
	d.setVariable("db_password", "hunter2-plain")
	d.setVariable("long_secret", `hunter2"`+strings.Repeat("x", 100))
	d.setVariable("settings", `{"user": "etl", "login": {"api_key": "hunter2-nested"}}`)
	run := d.expect(d.begin(`
tasks:
  shell:
    type: shell
    command: |
      echo {{ var.value.db_password }} {{ var.value.env_token }} {{ var.json.settings.login.api_key }} {{ var.json.settings.user }} | tee DIR/seen >&2
      exit 1
  query: {type: sql, connection: local, sql: "SELECT {{ var.value.db_password }}::int"}
  template: {type: echo, value: "{{ params[var.value.long_secret] }}"}
  list: {type: echo, for_each: "{{ params[var.value.db_password] }}"}
  printed: {type: shell, command: "echo using {{ var.value.db_password }}"}
  selected: {type: sql, connection: local, sql: "SELECT {{ var.value.long_secret }}::text"}
  echoed: {type: echo, value: "{{ var.json.settings }}"}
  listed: {type: echo, for_each: "{{ [var.value.env_token] }}"}
  passed: {type: workflow, workflow: flow, params: {key: "{{ var.value.env_token }}"}}`), record.Failed)
	if got := string(run.Tasks["printed"].Output); got != `"using ***"` {
		t.Errorf("the command's output is %s", got)
	}
	for _, name := range []string{"selected", "echoed", "listed", "passed"} {
		if got := errorOf(run.Tasks[name]); !strings.Contains(got, "it holds a secret") {
			t.Errorf("%s fails with %q", name, got)
		}
	}
	if seen := fmt.Sprint(d.lines("seen")); seen != "[hunter2-plain hunter2-env hunter2-nested etl]" {
		t.Errorf("the task saw %s", seen)
	}
	if got := errorOf(run.Tasks["shell"]); got != "exit status 1: *** *** *** etl" {
		t.Errorf("the error is %q", got)
	}

	shown := map[string]string{}
	for _, path := range []string{"/variables", "/variables/db_password", "/variables/ENV-token", "/variables/settings", "/runs/" + run.ID.String(), "/runs/" + run.ID.String() + "/logs"} {
		status, reply := d.request("GET", path, "")
		shown[path] = reply
		if status != http.StatusOK {
			t.Errorf("%s answers %d", path, status)
		}
	}
	for name, service := range d.services {
		shown[name] = service.printed()
	}
	for message, err := overheard.NextMsg(0); err == nil; message, err = overheard.NextMsg(0) {
		shown["NATS"] += string(message.Data)
	}
	for where, text := range shown {
		if before, _, found := strings.Cut(text, "hunter2"); found {
			t.Errorf("%s shows a secret after %s", where, before[max(0, len(before)-200):])
		}
	}
	if plain := d.count(d.connect(d.stateURL), "SELECT count(*) FROM sluice.variables WHERE position('hunter2' IN encrypted) > 0"); plain > 0 {
		t.Errorf("%d variables are stored as they are", plain)
	}
}

func TestASecretVariableIsInNoSpan(t *testing.T) {
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...)
	}))
	t.Cleanup(collector.Close)
	has := func(text string) bool {
		mu.Lock()
		defer mu.Unlock()
		return bytes.Contains(exported, []byte(text))
	}
	d := deployWith(t, []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL, "OTEL_BSP_SCHEDULE_DELAY=50"}, "scheduler", "sql-executor")
	d.setVariable("password", "hunter2")
	d.expect(d.begin(`tasks: {query: {type: sql, connection: local, sql: "SELECT {{ var.value.password | raw }} AS pasted"}}`), record.Failed)
	eventually(t, "the statement's and the attempt's spans are exported", func() bool { return has("AS pasted") && has("does not exist") })
	if has("hunter2") {
		t.Error("a span has the secret")
	}
}
