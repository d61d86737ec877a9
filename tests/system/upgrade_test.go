//go:build upgrade

package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/testing/irissim"
	"github.com/sluice-workflows/sluice/libs/testing/iristest"
	"github.com/sluice-workflows/sluice/libs/testing/mysqltest"
)

// released is the path of a file of release 0.1.0, which `scripts/setup release` builds from the repository's history.
func released(t *testing.T, path string) string {
	path = must(filepath.Abs(filepath.Join("../../.cache/release-0.1.0", path)))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `scripts/setup release` first: %v", err)
	}
	return path
}

var databases = []string{"local", "maria", "lite", "iris"}

// writesThenWaits writes once in each way that a ledger or a stamp guards.
const writesThenWaits = `
params: {db: {type: string}}
defaults: {connection: "{{ params.db }}"}
tasks:
  append: {type: sql.load, source: [{n: 1}], table: appended, if_exists: append}
  items: {type: sql.load, needs: append, for_each: [10, 100], source: [{n: "{{ item }}"}], table: appended, if_exists: append}
  insert: {type: sql, exactly_once: true, sql: INSERT INTO inserted VALUES (1000)}
  stamped: {type: sql.load, source: [{n: 1}], table: stamped}
  temporary: {type: sql.load, source: [{n: 7}]}
  gate: {type: wait, event: go, needs: [items, insert, stamped, temporary]}
  read: {type: sql, needs: gate, sql: "SELECT n AS kept FROM {{ tasks.temporary.output }}"}`

const sums = `
params: {db: {type: string}}
defaults: {connection: "{{ params.db }}"}
tasks:
  make: {type: sql, sql: CREATE TABLE IF NOT EXISTS inserted (n int)}
  appended: {type: sql, sql: SELECT SUM(n) AS total FROM appended}
  inserted: {type: sql, needs: make, sql: SELECT SUM(n) AS total FROM inserted}`

func (d *deployment) triggerOn(workflow, db string) string {
	return must(d.Trigger(d.t.Context(), workflow, api.Trigger{Params: fmt.Appendf(nil, `{"db": %q}`, db)}, "", "")).ID.String()
}

func (d *deployment) wantEachWriteOnce(db string) {
	d.t.Helper()
	tasks := d.expect(d.triggerOn("sums", db), record.Success).Tasks
	if !strings.Contains(string(tasks["appended"].Output), `"total":111}`) || !strings.Contains(string(tasks["inserted"].Output), `"total":1000}`) {
		d.t.Errorf("on %s: %s and %s", db, tasks["appended"].Output, tasks["inserted"].Output)
	}
}

// read returns the API's answers, by path.
func (d *deployment) read(paths []string) map[string]any {
	answers := map[string]any{}
	for _, path := range paths {
		status, body := d.request(http.MethodGet, path, "")
		var answer any
		if err := json.Unmarshal([]byte(body), &answer); err != nil || status != http.StatusOK {
			d.t.Fatalf("%s: %d %.300s", path, status, body)
		}
		answers[path] = answer
	}
	return answers
}

// missingFrom names a part of old that now lacks, or has another value for. Now may have further keys.
func missingFrom(now, old any, path string) string {
	switch old := old.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range old {
			if missing := missingFrom(object[key], value, path+"."+key); missing != "" {
				return missing
			}
		}
		return ""
	case []any:
		if list, _ := now.([]any); len(list) == len(old) {
			for i := range old {
				if missing := missingFrom(list[i], old[i], fmt.Sprintf("%s[%d]", path, i)); missing != "" {
					return missing
				}
			}
			return ""
		}
	}
	if reflect.DeepEqual(now, old) {
		return ""
	}
	return fmt.Sprintf("%s was %.200v, and is %.200v", path, old, now)
}

func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	m := newMachine(t)
	ctx := t.Context()
	m.write("writes", writesThenWaits)
	m.write("sums", sums)
	m.write("ended", `
schedule: "0 0 1 1 *"
tasks:
  large: {type: echo, value: "{{ 'x' * 100000 }}"}
  logged: {type: shell, for_each: [a, b], command: "echo {{ item }} in {{ var.value.region }} {{ var.value.api_token }} >&2"}`)
	m.write("failed", "tasks: {check: {type: shell, command: test -e DIR/go}}")
	m.write("waits", `
pools: {narrow: 1}
tasks:
  sense: {type: file.sensor, path: DIR/go, poke_interval: 0.1s, mode: poke, pool: narrow}
  pooled: {type: file.sensor, path: DIR/go, poke_interval: 0.1s, mode: poke, pool: narrow}
  retry: {type: shell, command: test -e DIR/go, retries: 1000, retry_delay: 0.5s}
  child: {type: workflow, workflow: gate}`)
	m.write("gate", "tasks: {gate: {type: wait, event: go}}")
	m.program = released(t, "bin/sluice")
	server := m.up()

	maria := "mariadb://root@" + mysqltest.MariaDB.Start(t)
	for id, uri := range map[string]string{
		"server": maria, "maria": maria + "/data?max_connections=4", "lite": "sqlite:///" + m.home + "/data.db", "iris": iristest.Start(t, irissim.Options{}).URI,
	} {
		must(m.PutConnection(ctx, id, uri))
	}
	m.expect(m.begin("tasks: {make: {type: sql, connection: server, sql: CREATE DATABASE data}}"), record.Success)
	must(m.PutVariable(ctx, "region", "Europe", "Where."))
	must(m.PutVariable(ctx, "api_token", "a-token-of-some-length", ""))
	must(m.PutUser(ctx, "ada", api.UserSettings{Role: "operator", Password: new("a long password")}))
	reader := must(m.CreateToken(ctx, api.TokenRequest{Name: "reader", Scopes: []string{"read"}}))
	must(m.SetPool(ctx, "wide", api.PoolSettings{Slots: 9}))
	if m.sluice("deploy", released(t, "examples/top-movies")).exitCode() != 0 {
		t.Fatal("the bundle was not deployed")
	}

	ended := m.trigger("ended")
	failed := m.trigger("failed")
	bundled := m.trigger("top_movies")
	waiting := m.trigger("waits")
	m.expect(ended, record.Success)
	m.expect(failed, record.Failed)
	m.expect(bundled, record.Success)
	m.awaitTask(waiting, "child", record.Waiting)
	writing := map[string]string{}
	for _, db := range databases {
		m.expect(m.triggerOn("sums", db), record.Failed) // it makes one table, and lacks the other
		writing[db] = m.triggerOn("writes", db)
		m.awaitTask(writing[db], "gate", record.Waiting)
	}
	paths := []string{"/connections", "/variables", "/variables/region", "/users", "/tokens", "/workflows/top_movies", "/runs/" + writing["local"]}
	for _, run := range []string{ended, failed, bundled} {
		paths = append(paths, "/runs/"+run, "/runs/"+run+"/logs")
	}
	eventually(t, "the logs are stored", func() bool { return strings.Count(fmt.Sprint(m.read(paths)), " in Europe ***") == 2 })
	before := m.read(paths)
	server.stop(syscall.SIGINT)

	m.program = ""
	m.up()
	if missing := missingFrom(m.read(paths), before, ""); missing != "" {
		t.Error(missing)
	}
	if pools := fmt.Sprint(must(m.Pools(ctx)).Pools); !strings.Contains(pools, "{narrow  1 1 1}") || !strings.Contains(pools, "{wide  9 0 0}") {
		t.Errorf("the pools are %s", pools)
	}
	must((&api.Client{URL: m.URL, Token: reader.Secret}).Workflows(ctx))
	signIn := must(http.NewRequest(http.MethodPost, m.URL+"/sign-in", strings.NewReader(url.Values{"name": {"ada"}, "password": {"a long password"}}.Encode())))
	signIn.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := http.DefaultTransport.RoundTrip(signIn)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if len(answer.Cookies()) == 0 {
		t.Errorf("signing in gave %s", answer.Status)
	}

	m.release()
	m.post(cloudEvent("1", "go", "{}"))
	m.expect(waiting, record.Success)
	m.rerun(failed, api.Clearing{}, record.Success)
	m.rerun(bundled, api.Clearing{}, record.Success)
	m.expect(m.trigger("ended"), record.Success)
	for db, run := range writing {
		wantParts(t, string(m.expect(run, record.Success).Tasks["read"].Output), `"kept":7`)
		m.wantEachWriteOnce(db)
		m.rerun(run, api.Clearing{}, record.Success)
		m.wantEachWriteOnce(db)
	}
}
