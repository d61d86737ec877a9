package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// readAll returns all that a token with that scope can read about a run.
func (d *deployment) readAll(scope string, run *api.Run) string {
	_, reply := d.request(http.MethodPost, "/tokens", fmt.Sprintf(`{"name": "%s-%s", "scopes": ["%[1]s"]}`, scope, run.ID))
	var made struct{ Token string }
	if err := json.Unmarshal([]byte(reply), &made); err != nil || made.Token == "" {
		d.t.Fatalf("no token: %s", reply)
	}
	at := "/runs/" + run.ID.String()
	paths := []string{"/runs", "/runs?kind=alert", at, at + "/why", at + "/logs", "/workflows/" + run.Workflow + "/grid"}
	for name := range run.Tasks {
		task := at + "/tasks/" + name
		paths = append(paths, at+"/why?task="+name, at+"/logs?task="+name, task, task+"?item=0", task+"/output", task+"/output?item=0",
			task+"/log?attempt=1", task+"/log?attempt=1&item=0", task+"/log?attempt=1&search=e")
	}
	var all strings.Builder
	for _, path := range paths {
		status, reply := d.request(http.MethodGet, path, "", "Authorization", "Bearer "+made.Token)
		if status >= http.StatusInternalServerError {
			d.t.Errorf("%s: %s", path, reply)
		}
		all.WriteString(path + ": " + reply + "\n")
	}
	return all.String()
}

func lineWith(text, part string) string {
	for line := range strings.Lines(text) {
		if strings.Contains(line, part) {
			return line
		}
	}
	return ""
}

func TestTokensAndShortPasswordsReachLaterTasksAndNobodyElse(t *testing.T) {
	const handedOut = "tok4session"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/login":
			fmt.Fprintf(w, `{"access_token": %q, "got": %q, "team": %q, "sign": %q}`, handedOut, r.Header.Get("Authorization"), password, r.Header.Get("X-Signature"))
		case r.Header.Get("Authorization") != "Bearer "+handedOut:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			fmt.Fprintf(w, `{"got": %q}`, r.Header.Get("Authorization"))
		}
	}))
	defer server.Close()
	host := strings.Replace(server.URL, "//", "//ada:correcthorse@", 1)
	d := deployWith(t, []string{
		fmt.Sprintf(`SLUICE_CONN_API={"conn_type": "http", "host": %q, "extra": {"X-Signature": "opensesame"}}`, host),
		"SLUICE_VAR_DB_PASSWORD=batterystaple",
	}, "scheduler", "script-runner", "notifier")
	call := `type: http, url: "` + server.URL + `/call", headers: {Authorization: "Bearer {{ %s }}"}`
	d.put("child", "params: {given: ''}\ntasks: {call: {"+fmt.Sprintf(call, "params.given")+"}}")
	d.put("chain", `
tasks:
  login: {type: http, connection: api, url: /login}
  kept: {type: echo, value: "{{ tasks.login.output.body.access_token }}"}
  call: {`+fmt.Sprintf(call, "tasks.kept.output")+`}
  each: {type: shell, for_each: ["{{ tasks.kept.output }}"], command: "echo {{ item }}"}
  gathered: {type: echo, value: "{{ tasks.each.output }}"}
  child: {type: workflow, workflow: child, params: {given: "{{ tasks.kept.output }}"}}
  short: {type: echo, value: "{{ var.value.db_password }}"}
  lengths: {type: echo, value: "{{ [tasks.short.output | length, tasks.login.output.body.team | length] }}"}`)
	run := d.expect(d.trigger("chain"), record.Success)
	if got := string(run.Tasks["lengths"].Output); got != "[13,12]" || !run.Tasks["login"].Masked {
		t.Errorf("later tasks got texts of the lengths %s", got)
	}
	_, connections := d.request(http.MethodGet, "/connections", "")
	seen := d.readAll("admin", run) + connections
	for _, secret := range []string{handedOut, "correcthorse", "YWRhOmNvcnJlY3Rob3JzZQ", "opensesame", "batterystaple"} {
		if line := lineWith(seen, secret); line != "" {
			t.Errorf("%s is shown: %s", secret, line)
		}
	}
}

func TestViewersAndAlertsGetNothingOfASensitiveTask(t *testing.T) {
	a := deployAlerting(t, "script-runner", "sensor-poller")
	const secret, prints = "diagnosis", "echo diag''nosis"
	a.put("child", `{sensitive: true, params: {p: ""}, tasks: {only: {type: shell, command: "`+prints+`; echo {{ params.p }} >&2; exit 1"}}}`)
	a.put("plain", `tasks: {only: {type: shell, command: "`+prints+`"}}`)
	a.put("parent", `
notify: {failure: [{connection: chat}], retry: [{connection: chat}]}
tasks:
  open: {type: shell, command: echo harmless}
  gives: {type: shell, sensitive: true, command: "`+prints+`"}
  fails: {type: shell, sensitive: true, retries: 1, retry_delay: 0, command: "`+prints+` >&2; exit 1"}
  each: {type: shell, sensitive: true, for_each: [0, 1], command: "`+prints+` | tee /dev/stderr; exit {{ item }}"}
  calls_sensitive: {type: workflow, workflow: child, params: {p: "{{ tasks.gives.output }}"}}
  calls_plain: {type: workflow, sensitive: true, workflow: plain}`)
	run := a.expect(a.trigger("parent"), record.Failed)
	posted := a.awaitPostings(2)
	if line := lineWith(fmt.Sprint(posted)+"\n"+a.services["script-runner"].printed(), secret); line != "" {
		t.Errorf("an alert or a service's log has it: %s", line)
	}
	child := a.expect(run.Tasks["calls_plain"].Child.String(), record.Success)
	seen := a.readAll("read", run) + a.readAll("read", child)
	if line := lineWith(seen, secret); line != "" || !strings.Contains(seen, "harmless") || !strings.Contains(seen, `"hidden":true`) {
		t.Errorf("a viewer sees %s", line)
	}
	if seen := a.readAll("operate", run); lineWith(seen, `/gives/output: "`+secret) == "" {
		t.Errorf("an operator sees %s", seen)
	}

	earlier := a.expect(a.trigger("plain"), record.Success)
	a.put("plain", `tasks: {only: {type: noop, sensitive: true}}`)
	if line := lineWith(a.readAll("read", earlier), secret); line != "" {
		t.Errorf("of a run from before the task was marked, a viewer sees %s", line)
	}
}
