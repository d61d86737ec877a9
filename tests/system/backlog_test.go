package system

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestALongQueueIsKeptInPostgresAndStillRunsInOrder(t *testing.T) {
	const runs, inMemory = 700, 1 + 256
	d := deploy(t, "scheduler")
	state := d.connect(d.stateURL)
	d.put("flow", "max_active_runs: 1\nlate_after: 1s\ntasks: {only: {type: echo}}")
	requests := make([]string, runs-1)
	for i := range requests {
		requests[i] = fmt.Sprintf(`{"specversion": "1.0", "type": "sluice.run.requested.v1", "source": "test", "id": "%d", "data": {"workflow": "flow"}}`, i)
	}
	if status, reply := d.request(http.MethodPost, "/events", "["+strings.Join(requests, ",")+"]", "Content-Type", "application/cloudevents-batch+json"); status != http.StatusAccepted {
		t.Fatal(reply)
	}
	last := d.trigger("flow")
	eventually(t, "all runs are late", func() bool { return d.count(state, "SELECT count(*) FROM sluice.runs WHERE late") == runs })
	if spilled := d.count(state, "SELECT count(*) FROM sluice.runs WHERE shelf > 0"); spilled != runs-inMemory {
		t.Errorf("%d runs are out of memory", spilled)
	}

	d.services["scheduler"].stop(syscall.SIGTERM)
	next := d.start("scheduler")
	eventually(t, "the next scheduler counts them all", func() bool { return next.metric("sluice_runs_unfinished") == runs })
	must(d.Cancel(t.Context(), last, 0))
	d.expect(last, record.Cancelled)
	d.start("script-runner")
	eventually(t, "the rest succeed", func() bool {
		return d.count(state, "SELECT count(*) FROM sluice.runs WHERE state = 'success'") == runs-1
	})
	const overtaken = `SELECT count(*) FROM (SELECT started_at < lag(started_at) OVER (ORDER BY id) AS early FROM sluice.runs) AS r WHERE early`
	if n := d.count(state, overtaken); n > 0 {
		t.Errorf("%d runs started before the one ahead of them", n)
	}
}
