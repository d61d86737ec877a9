package system

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func TestRefusals(t *testing.T) {
	d := deploy(t)
	d.put("sales", "params: {limit: {type: integer, default: 1}}\ntasks: {hello: {type: echo}}")
	run := d.trigger("sales")
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"PUT", "/workflows/bad", "tasks:\n  a: {type: ecko}", 422, `bad:2:13: unknown task type \"ecko\"; did you mean \"echo\"?`},
		{"PUT", "/workflows/other", "id: sales\ntasks: {a: {type: echo}}", 422, "the path names"},
		{"PUT", "/workflows/huge", strings.Repeat("#", 5_000_001), 413, "too large"},
		{"POST", "/deployments", "not a zip", 422, "must be a zip file"},
		{"POST", "/workflows/sale/runs", "", 404, `did you mean \"sales\"?`},
		{"POST", "/workflows/sales/runs", `{"params": {"limit": "x"}}`, 422, "param limit"},
		{"POST", "/workflows/sales/runs", `{"params": {"limti": 2}}`, 422, `did you mean \"limit\"?`},
		{"POST", "/workflows/sales/runs", `{"params": [1]}`, 422, "must be an object"},
		{"POST", "/workflows/sales/runs", `{"param": {}}`, 422, "unexpected property"},
		{"POST", "/workflows/sales/runs", `{"logical_date": "soon"}`, 422, "not a date"},
		{"POST", "/workflows/sales/runs", `{"logical_date": "0000-01-01T00:00:00+24:00"}`, 422, "not a date"},
		{"POST", "/workflows/sales/runs?wait=long", "", 422, "not a duration"},
		{"GET", "/runs?limit=1001", "", 422, "1000"},
		{"GET", "/runs?workflw=sales", "", 422, "unknown query parameter"},
		{"GET", "/runs/7", "", 404, "there is no run"},
		{"GET", "/runs/" + run + "/logs?task=helo", "", 404, `did you mean \"hello\"?`},
		{"GET", "/nowhere", "", 404, "there is no route"},
	} {
		if status, reply := d.request(c.method, c.path, c.body); status != c.status || !strings.Contains(reply, c.says) || !json.Valid([]byte(reply)) {
			t.Errorf("%s %s: %d %.300s", c.method, c.path, status, reply)
		}
	}
	for _, header := range []string{"", "Bearer", "Bearer wrong", "Basic " + token, token} {
		if status, _ := d.request("GET", "/runs", "", "Authorization", header); status != http.StatusUnauthorized {
			t.Errorf("Authorization: %s is answered with %d", header, status)
		}
	}
	if runs := must(d.Runs(t.Context(), nil)).Runs; len(runs) != 1 || runs[0].State != record.Queued {
		t.Errorf("with no scheduler, the runs are %+v", runs)
	}
}

func TestAKeyStartsOneRun(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("flow", "params: {a: 0, b: 0}\ntasks: {hello: {type: echo}}")
	other := &api.Client{URL: d.start("gateway").url(), Token: token}
	ids := make([]string, 40)
	var requests sync.WaitGroup
	for i := range ids {
		client, params := []*api.Client{d.Client, other}[i%2], []string{`{"a":1,"b":2}`, `{"b": 2, "a": 1}`}[i/2%2]
		requests.Go(func() {
			ids[i] = must(client.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(params)}, "key", "")).ID.String()
		})
	}
	requests.Wait()
	d.expect(ids[0], record.Success)
	if runs := must(d.Runs(t.Context(), nil)).Runs; len(runs) != 1 || len(slices.Compact(ids)) != 1 {
		t.Errorf("%d runs were started", len(runs))
	}
	if status, reply := d.request("POST", "/workflows/flow/runs", `{"params": {"a": 5}}`, "Idempotency-Key", "key"); status != 422 {
		t.Errorf("the key with other params: %d %s", status, reply)
	}
}

func TestADefinitionIsLiveOnReturnAndRunsKeepTheirs(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	old := d.begin("tasks: {hold: {type: shell, command: '" + waitForGo + "'}, say: {type: echo, value: old, needs: hold}}")
	other := &api.Client{URL: d.start("gateway").url(), Token: token}
	must(other.PutWorkflow(t.Context(), "flow", []byte(`{"params": {"n": {}}, "timezone": "Asia/Tokyo", "tasks": {"say": {"type": "echo", "value": ["{{ params.n }}", "{{ ts }}"]}}}`)))

	status, reply := d.request("POST", "/workflows/flow/runs?wait=60s", `{"params": {"n": 12.50}, "logical_date": "2030-05-06"}`,
		"Content-Type", "application/x-www-form-urlencoded")
	if status != http.StatusCreated || !strings.Contains(reply, `"output":[12.50,"2030-05-06T00:00:00+09:00"]`) ||
		!strings.Contains(reply, `"logical_date":"2030-05-05T15:00:00.000000Z"`) {
		t.Errorf("%d %s", status, reply)
	}
	d.release()
	if output := string(d.expect(old, record.Success).Tasks["say"].Output); output != `"old"` {
		t.Errorf("the old run said %s", output)
	}
}

func TestListingRuns(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("good", "tasks: {hello: {type: echo}}")
	d.put("bad", "tasks: {hello: {type: shell, command: exit 1}}")
	var all, good, bad []string
	for range 4 {
		good = slices.Insert(good, 0, d.trigger("good"))
		bad = slices.Insert(bad, 0, d.trigger("bad"))
		all = slices.Insert(all, 0, bad[0], good[0])
		d.expect(good[0], record.Success)
		d.expect(bad[0], record.Failed)
	}
	for filter, want := range map[string][]string{
		"": all, "workflow=good": good, "state=success": good, "state=failed": bad, "workflow=bad&state=failed": bad, "workflow=good&state=failed": nil,
	} {
		var got []string
		for cursor := new(""); cursor != nil; {
			page := must(d.Runs(t.Context(), must(url.ParseQuery(filter+"&limit=3&cursor="+*cursor))))
			for _, run := range page.Runs {
				got = append(got, run.ID.String())
			}
			cursor = page.Next
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q lists %v, not %v", filter, got, want)
		}
	}
}

func TestAPasswordIsNeverShown(t *testing.T) {
	const password = "hunter2-hunter2"
	d := deploy(t, "scheduler", "sql-executor")
	overheard := d.overhear()

	closed := listen()
	closed.Close()
	_, stored := d.request("PUT", "/connections/warehouse", fmt.Sprintf("postgres://etl:%s@%s/sales", password, closed.Addr()))
	_, refused := d.request("PUT", "/connections/broken", "postgres://etl:"+password+"#@host/sales")
	run := d.expect(d.begin("tasks: {query: {type: sql, connection: warehouse, sql: SELECT 1}}"), record.Failed)
	if got := errorOf(run.Tasks["query"]); !strings.Contains(got, "warehouse") {
		t.Errorf("the error does not name the connection: %s", got)
	}

	places := map[string]any{
		"replies": []string{stored, refused}, "run": run, "list": must(d.Connections(t.Context())),
		"task log": must(d.Logs(t.Context(), run.ID.String(), "", 0)),
	}
	for name, service := range d.services {
		places[name] = service.printed()
	}
	var messages []string
	for pending, _, _ := overheard.Pending(); pending > 0; pending-- {
		messages = append(messages, string(must(overheard.NextMsg(waitTimeout)).Data))
	}
	places["broker"] = messages
	if !strings.Contains(fmt.Sprint(messages), "sluice.secret.revealed.v1") {
		t.Error("the look-up was not overheard")
	}
	for place, content := range places {
		if strings.Contains(string(must(json.Marshal(content))), password) {
			t.Errorf("the password is in the %s", place)
		}
	}
	if d.count(d.connect(d.stateURL), "SELECT position('"+password+"' IN encrypted) FROM sluice.connections") != 0 {
		t.Error("the password is stored in clear")
	}
}
