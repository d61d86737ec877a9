package system

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func cloudEvent(id, eventType, data string) string {
	return fmt.Sprintf(`{"specversion": "1.0", "id": %q, "source": "/shop", "type": %q, "data": %s}`, id, eventType, data)
}

func (d *deployment) post(body string, headers ...string) {
	d.t.Helper()
	if status, reply := d.request("POST", "/events", body, headers...); status != http.StatusAccepted {
		d.t.Fatalf("%d %s", status, reply)
	}
}

func publisher(t *testing.T, url string) jetstream.JetStream {
	conn := must(nats.Connect(url))
	t.Cleanup(conn.Close)
	return must(jetstream.New(conn))
}

const onCorrection = `
on:
  - event: sales.corrected
    where: event.data.rows > 0
    logical_date: "{{ event.data.day }}"
    params: {region: "{{ event.data.region }}"}
params: {region: {type: string}}
tasks: {say: {type: echo, value: "{{ ds }}/{{ params.region }}/{{ event.id }}"}}`

func TestEventsInEveryModeStartAWorkflowOnce(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const trace = "0af7651916cd43dd8448eb211c80319c"
	data := func(day, rows int) string {
		return fmt.Sprintf(`{"rows": %d, "day": "2030-01-%02d", "region": "EU"}`, rows, day)
	}
	d.post(cloudEvent("before", "sales.corrected", data(1, 1)))
	d.put("flow", onCorrection)
	stream := publisher(t, d.broker.ClientURL())
	for range 2 {
		d.post(cloudEvent("structured", "sales.corrected", data(2, 1)), "Content-Type", "application/cloudevents+json")
		d.post(data(3, 1), "ce-specversion", "1.0", "ce-id", "binary%20mode", "ce-source", "/shop", "ce-type", "sales.corrected", "traceparent", "00-"+trace+"-b7ad6b7169203331-01")
		d.post("["+cloudEvent("batch", "sales.corrected", data(4, 1))+","+cloudEvent("empty", "sales.corrected", data(4, 0))+"]", "Content-Type", "application/cloudevents-batch+json")
		must(stream.Publish(t.Context(), "sluice.trigger.shop", []byte(cloudEvent("nats", "sales.corrected", data(5, 1)))))
		must(stream.PublishMsg(t.Context(), &nats.Msg{Subject: "sluice.trigger.shop", Data: []byte(data(6, 1)), Header: nats.Header{
			"ce-specversion": {"1.0"}, "CE-ID": {"nats-binary"}, "ce-source": {"/shop"}, "ce-type": {"sales.corrected"}, "ce-datacontenttype": {"application/json"},
		}}))
		must(stream.Publish(t.Context(), "sluice.trigger.shop",
			[]byte(cloudEvent("named", "sluice.run.requested.v1", `{"workflow": "flow", "params": {"region": "US"}, "logical_date": "2030-01-07"}`))))
	}
	must(stream.Publish(t.Context(), "sluice.trigger.shop", []byte(cloudEvent("last", "sales.corrected", data(8, 1)))))
	d.awaitRuns("event_id=last", 1)
	d.awaitRuns("state=success", 7)
	const want = "2030-01-02/EU/structured 2030-01-03/EU/binary mode 2030-01-04/EU/batch 2030-01-05/EU/nats 2030-01-06/EU/nats-binary 2030-01-07/US/named 2030-01-08/EU/last"
	if runs := d.runsWhere("workflow=flow"); outputs(runs, "say") != want || runs[1].TraceID != trace {
		t.Errorf("the runs say %s, and the trace is %s", outputs(runs, "say"), runs[1].TraceID)
	}

	for body, want := range map[string]int{
		`{"hello": 1}`: 400, "text": 400, cloudEvent("", "x", "1"): 400, cloudEvent("big", "x", `"`+strings.Repeat("x", 512<<10)+`"`): 413,
	} {
		if status, reply := d.request("POST", "/events", body); status != want {
			t.Errorf("%.40s: %d %s", body, status, reply)
		}
	}
}

func TestEventsWaitForASchedulerAndAGateway(t *testing.T) {
	d := deploy(t, "script-runner")
	d.put("flow", "on: ping\ntasks: {say: {type: echo}}")
	stream := publisher(t, d.broker.ClientURL())
	d.post(cloudEvent("0", "ping", "1"))
	d.services["gateway"].stop(syscall.SIGKILL)
	for i := 1; i < 450; i++ {
		must(stream.Publish(t.Context(), "sluice.trigger.x", []byte(cloudEvent(fmt.Sprint(i), "ping", "1"))))
	}
	d.URL = d.start("gateway").url()
	d.start("scheduler")
	d.awaitRuns("state=success&detail=run", 450)
	if runs := d.runsWhere("detail=run"); len(runs) != 450 {
		t.Errorf("%d runs", len(runs))
	}
}

func TestDeadLettersAreListedAndReplayed(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("flow", onCorrection)
	must(publisher(t, d.broker.ClientURL()).Publish(t.Context(), "sluice.trigger.x", []byte("not an event")))
	d.post(cloudEvent("early", "sluice.run.requested.v1", `{"workflow": "later"}`))
	d.post(cloudEvent("odd", "sales.corrected", `{"count": 1}`))
	reasons := func() (all string) {
		for _, dead := range must(d.DeadLetters(t.Context(), 10)).DeadLetters {
			all += dead.Reason + "\n"
		}
		return all
	}
	for _, want := range []string{"not a CloudEvent", `there is no workflow "later"`, "where: "} {
		eventually(t, "a dead letter says "+want, func() bool { return strings.Contains(reasons(), want) })
	}
	d.put("later", "tasks: {say: {type: echo}}")
	d.put("flow", "on: sales.corrected\ntasks: {say: {type: echo}}")
	if cli := d.cli("dead-letters", "replay", "--all"); cli.exitCode() != 2 || strings.Count(cli.printed(), "Replayed") != 2 {
		t.Error(cli.printed())
	}
	d.awaitRuns("state=success", 2)
	if left := reasons(); strings.Count(left, "\n") != 1 {
		t.Errorf("left are: %s", left)
	}
}

func TestLifecycleEventsStartWorkflowsAndEndWaits(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner", "sql-executor")
	d.put("on_table", `
on: {event: sluice.table.updated.v1, where: event.data.table == 'sales'}
tasks: {say: {type: echo, value: "{{ event.data.connection }}/{{ event.data.row_count }}"}}`)
	d.put("on_run", `
on: {event: sluice.run.succeeded.v1, where: event.data.workflow == 'on_table', logical_date: "{{ event.data.logical_date }}"}
tasks: {say: {type: noop}}`)
	d.put("waiter", `
tasks:
  outside: {type: wait, event: approved, where: event.data == 2}
  inside: {type: wait, event: sluice.run.succeeded.v1, where: event.data.workflow == 'on_run', needs: outside}
  nap: {type: wait, for: 10ms}`)
	d.post(cloudEvent("too early", "approved", "2"))
	waiter := d.trigger("waiter")
	d.awaitWhy(waiter, "inside", "waits for outside, which waits for an event of type approved")
	first := d.expect(d.begin("defaults: {type: sql.transform, connection: local, sql: SELECT 1 AS n}\ntasks: {sales: {table: sales}, other: {table: other}, scratch: {}}"), record.Success)
	last := d.awaitRuns("workflow=on_run&state=success", 1)[0]
	if got := outputs(d.runsWhere("workflow=on_table"), "say"); got != "local/1" || last.TraceID != first.TraceID {
		t.Errorf("the table's runs say %q", got)
	}

	// The second task begins to wait only after its event, which still counts.
	d.post(cloudEvent("other", "approved", "1"))
	d.post(cloudEvent("right", "approved", "2"))
	if output := string(d.expect(waiter, record.Success).Tasks["outside"].Output); !strings.Contains(output, `"id":"right"`) {
		t.Errorf("the wait ended on %s", output)
	}
}

func TestABrokenTemplateNeverStallsAnotherWorkflow(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const endless = `"{% for a in range(100000) %}{% for b in range(100000) %}{% endfor %}{% endfor %}"`
	d.put("broken", "on: {event: ping, where: "+endless+"}\nmax_active_runs: 1000\ntasks: {a: {type: echo, if: "+endless+"}}")
	d.put("sound", "on: ping\ntasks: {a: {type: echo, if: true}}")
	// At a second each, these would take longer than the test's timeout.
	const backlog = 400
	for i := range backlog {
		d.trigger("broken")
		d.post(cloudEvent(fmt.Sprint(i), "ping", "1"))
	}
	d.awaitRuns("workflow=sound&state=success&detail=run", backlog)
	if failed := d.awaitRuns("workflow=broken&state=failed", 1); len(failed) == backlog || !strings.HasPrefix(errorOf(failed[0].Tasks["a"]), "if: ") {
		t.Errorf("%d have failed, with %s", len(failed), errorOf(failed[0].Tasks["a"]))
	}
}

func TestTheEmbeddedBrokerLetsOutsidersOnlyTrigger(t *testing.T) {
	m := newMachine(t)
	m.write("flow", "on: ping\ntasks: {say: {type: echo}}")
	server := m.up("SLUICE_NATS_ADDR=127.0.0.1:0")
	server.awaitOutput("user trigger")
	address := regexp.MustCompile(`nats://\S+`).FindString(server.printed())
	if _, err := nats.Connect(address); err == nil {
		t.Error("no password is needed")
	}
	refusals := make(chan error, 10)
	connect := func(user string) *nats.Conn {
		password := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(m.home, user+"-password")))))
		conn := must(nats.Connect(address, nats.UserInfo(user, password), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err })))
		t.Cleanup(conn.Close)
		return conn
	}
	trigger := connect("trigger")
	follower := connect("follower")
	ends := must(follower.SubscribeSync("sluice.event.run.succeeded.>"))
	_ = follower.Flush()
	must(must(jetstream.New(trigger)).Publish(t.Context(), "sluice.trigger.x", []byte(cloudEvent("1", "ping", "1"))))
	must(ends.NextMsg(waitTimeout))

	_ = trigger.Publish("sluice.result.0", nil)
	_ = trigger.Publish("$JS.API.STREAM.DELETE.SLUICE_TASKS", nil)
	must(trigger.SubscribeSync("_SLUICE.>"))
	must(trigger.SubscribeSync("sluice.task.>"))
	_ = follower.Publish("sluice.trigger.x", nil)
	eventually(t, "all five are refused", func() bool { return len(refusals) == 5 })
}

func TestAWorkflowIsNotStartedByItsOwnLineage(t *testing.T) {
	d := deploy(t, "scheduler")
	d.put("child", "tasks: {a: {type: noop}}")
	d.put("flow", "on: sluice.task.succeeded.v1\ntasks: {a: {type: noop}, b: {type: workflow, workflow: child}}")
	d.expect(d.trigger("flow"), record.Success)
	eventually(t, "the events of all three tasks are dead letters", func() bool {
		dead := must(d.DeadLetters(t.Context(), 10)).DeadLetters
		return len(dead) == 3 && strings.Contains(dead[0].Reason, "a run of flow led to this event")
	})
	if runs := d.runsWhere("workflow=flow"); len(runs) != 1 {
		t.Errorf("there are %d runs", len(runs))
	}
}

func TestAWaitForALifecycleEventOutlastsItsVersion(t *testing.T) {
	d := deploy(t, "scheduler")
	run := d.begin("tasks: {w: {type: wait, event: sluice.run.succeeded.v1}}")
	d.awaitTask(run, "w", record.Waiting)
	d.put("flow", "tasks: {w: {type: noop}}")
	d.put("other", "tasks: {a: {type: noop}}")
	d.trigger("other")
	d.expect(run, record.Success)
}

func TestEventsAreOnlyStoredWhileSomeWorkflowMayWaitForThem(t *testing.T) {
	d := deploy(t, "scheduler")
	state := d.connect(d.stateURL)
	// storesEvents runs a task, and reports whether its event was stored.
	storesEvents := func() bool {
		const count = "SELECT count(*) FROM sluice.events"
		before := d.count(state, count)
		d.expect(d.trigger("other"), record.Success)
		return d.count(state, count) > before
	}
	const waiter = "tasks: {only: {type: wait, event: sluice.task.succeeded.v1, where: 'false'}}"
	d.put("other", "tasks: {only: {type: noop}}")
	d.put("waiter", waiter)
	run := d.trigger("waiter")
	d.awaitTask(run, "only", record.Waiting)
	d.request(http.MethodDelete, "/workflows/waiter", "")
	if !storesEvents() {
		t.Error("an unfinished run hears nothing once its workflow is removed")
	}

	d.request(http.MethodPost, "/runs/"+run+"/cancel", "")
	d.expect(run, record.Cancelled)
	d.put("waiter", waiter)
	d.request(http.MethodDelete, "/workflows/waiter", "")
	eventually(t, "a removed workflow stops listening", func() bool { return !storesEvents() })

	d.put("waiter", "tasks: {only: {type: noop}}")
	must(d.Clear(t.Context(), run, api.Clearing{}))
	eventually(t, "a cleared run of an earlier version listens again", storesEvents)
}
