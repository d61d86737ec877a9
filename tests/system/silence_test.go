package system

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func TestAStoppedWriteThatGetsNoAnswerHasAnUnknownOutcome(t *testing.T) {
	d := deploy(t, "scheduler", "notifier")
	posted := make(chan struct{}, 2)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		posted <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	const post = "tasks: {post: {type: http, url: '%s', json: 1, timeout: %s}}"

	run := d.begin(fmt.Sprintf(post, silent.URL, "1h"))
	<-posted
	for _, command := range []string{"cancel", "why"} {
		cli := d.cli(command, run)
		if cli.exitCode() != 0 || !strings.Contains(cli.printed(), "outcome unknown: cancelled") {
			t.Errorf("sluice %s says: %s", command, cli.printed())
		}
	}
	run = d.begin(fmt.Sprintf(post, silent.URL, "2s"))
	if cause := errorOf(d.expect(run, record.Failed).Tasks["post"]); !strings.HasPrefix(cause, "outcome unknown: timed out after 2s") {
		t.Errorf("the error is %q", cause)
	}
}

func TestWhyNamesTheHolderOfALock(t *testing.T) {
	d := deploy(t, "scheduler", "sql-executor")
	holder := d.connect(d.dataURL)
	must(holder.Exec(t.Context(), "CREATE TABLE t (id int)"))
	must(holder.Exec(t.Context(), "BEGIN; LOCK TABLE t"))
	run := d.begin(`
defaults: {connection: local}
tasks:
  load: {type: sql.load, source: [{id: 1}], table: t, if_exists: append}`)
	wait := fmt.Sprintf("waits for a lock on table t, held by session %d", holder.PgConn().PID())
	eventually(t, "why names the holder", func() bool {
		_, why := d.request(http.MethodGet, "/runs/"+run+"/why", "")
		return strings.Contains(why, wait)
	})
	must(holder.Exec(t.Context(), "COMMIT"))
	d.expect(run, record.Success)
}
