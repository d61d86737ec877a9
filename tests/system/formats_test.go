package system

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// upgradeScheduler stands in for a newer scheduler: it undoes an edit that made definitions too new.
func (d *deployment) upgradeScheduler(edited, original string) {
	d.services["scheduler"].stop(syscall.SIGTERM)
	d.execute(d.stateURL, "UPDATE sluice.versions SET compiled = replace(compiled, $1, $2)", edited, original)
	d.execute(d.stateURL, "UPDATE sluice.inbox SET too_new_for = 0")
	d.start("scheduler")
}

func TestASchedulerLeavesWhatIsTooNew(t *testing.T) {
	for name, edit := range map[string][2]string{
		"a format": {`{"format":1,"id":"flow"`, fmt.Sprintf(`{"format":%d,"id":"flow"`, record.Format+1)},
		"a type":   {`"type":"shell"`, `"type":"shell.next"`},
		"a key":    {`"type":"shell"`, `"type":"shell","newer":true`},
	} {
		t.Run(name, func(t *testing.T) {
			d := deploy(t, "scheduler", "script-runner")
			running := d.begin("tasks: {write: {type: shell, command: 'echo $$ >> DIR/pid; " + waitForGo + "'}}")
			pid := d.awaitPID("pid")
			d.services["scheduler"].stop(syscall.SIGTERM)
			unstarted := d.trigger("flow")
			cancelled := d.trigger("flow")
			d.execute(d.stateURL, "UPDATE sluice.versions SET compiled = replace(compiled, $1, $2)", edit[0], edit[1])
			d.start("scheduler").awaitOutput("left a request for a newer scheduler")

			records := must(store.Open(t.Context(), d.stateURL))
			defer records.Close()
			to := record.RunRef{ID: uuid.MustParse(cancelled), Workflow: "flow", Shard: store.ShardOf("flow")}
			if _, _, err := records.Inbox.Send(t.Context(), record.Request{Verb: record.Cancel, To: to}); err != nil {
				t.Fatal(err)
			}
			d.release()
			eventually(t, "the task has ended", func() bool { return !alive(pid) })
			d.put("other", "tasks: {say: {type: echo}}")
			d.expect(d.trigger("other"), record.Success)
			state := d.connect(d.stateURL)
			eventually(t, "three requests are left", func() bool { return d.count(state, "SELECT count(*) FROM sluice.inbox WHERE too_new_for > 0") == 3 })

			d.services["gateway"].stop(syscall.SIGTERM)
			d.Client = &api.Client{URL: d.start("gateway").url(), Token: token}
			d.awaitWhy(running, "", "until a newer scheduler starts")
			if listed := d.runsWhere("detail=states"); len(listed) != 4 {
				t.Errorf("an older gateway lists %d runs", len(listed))
			}

			d.upgradeScheduler(edit[1], edit[0])
			if attempts := d.expect(running, record.Success).Tasks["write"].Attempts; attempts != 1 {
				t.Errorf("the running task took %d attempts", attempts)
			}
			d.expect(unstarted, record.Success)
			d.expect(cancelled, record.Cancelled)
		})
	}
}

func TestASchedulerLeavesAVerbThatItDoesNotKnow(t *testing.T) {
	d := deploy(t, "scheduler")
	records := must(store.Open(t.Context(), d.stateURL))
	defer records.Close()
	rows, _, err := records.Inbox.Send(t.Context(), record.Request{Verb: "approve", To: record.RunRef{Shard: store.ShardOf("flow")}})
	if err != nil {
		t.Fatal(err)
	}
	d.services["scheduler"].awaitOutput("left a request for a newer scheduler")
	d.expect(d.begin("tasks: {a: {type: noop}}"), record.Success)
	if !must(records.Inbox.AnyPending(t.Context(), rows)) {
		t.Error("the request is gone")
	}
}

func TestAnExecutorLeavesAFieldThatItDoesNotKnow(t *testing.T) {
	d := deploy(t, "script-runner")
	const original, edited = `"fields":{`, `"fields":{"newer":true,`
	run := d.begin("tasks: {write: {type: shell, command: echo once >> DIR/writes}}")
	d.execute(d.stateURL, "UPDATE sluice.versions SET compiled = replace(compiled, $1, $2)", original, edited)
	d.start("scheduler")
	eventually(t, "the command has come twice", func() bool {
		return strings.Count(d.services["script-runner"].printed(), "left a command for a newer executor") >= 2
	})
	d.upgradeScheduler(edited, original)
	if attempts := d.expect(run, record.Success).Tasks["write"].Attempts; attempts != 1 || len(d.lines("writes")) != 1 {
		t.Errorf("%d attempts wrote %v", attempts, d.lines("writes"))
	}
}
