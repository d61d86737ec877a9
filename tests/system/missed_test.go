package system

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func (d *deployment) awaitMissed(workflow string, reason record.MissReason, ticks int64) {
	d.t.Helper()
	eventually(d.t, "ticks are missed for "+string(reason), func() bool {
		return slices.ContainsFunc(must(d.Missed(d.t.Context(), workflow)).Missed, func(m record.Missed) bool { return m.Reason == reason && m.Ticks >= ticks })
	})
}

func TestMissedTicksAreStoredAlertedAndBackfilled(t *testing.T) {
	a := deployAlerting(t)
	const often = "schedule: every 1s\nmax_active_runs: 1\nnotify: {missed: [{connection: chat}, {email: ops@example.com}]}\n"
	a.put("often", often+"tasks: {only: {type: wait, for: 1h}}")
	a.awaitMissed("often", record.MissedAtLimit, 2)
	if posted := a.awaitPostings(1); len(posted) != 1 || posted[0].On != "missed" || !strings.HasSuffix(posted[0].Link, "/workflows/often") {
		t.Errorf("the webhook got %+v", posted)
	}
	a.expectWords(a.mail.Await(1)[0].Text, "often missed", "max_active_runs", "sluice backfill often --missed")
	if counted := a.services["scheduler"].metric(`sluice_ticks_missed_total{reason="max_active_runs"}`); counted < 1 {
		t.Errorf("the metric is %v", counted)
	}

	a.put("often", "schedule: every 1s\ntasks: {only: {type: noop}}")
	a.awaitRuns("workflow=often&state=success", 1)
	a.services["scheduler"].stop(syscall.SIGKILL)
	stopped := time.Now()
	eventually(t, "three ticks have come due", func() bool { return time.Since(stopped) > 3*time.Second })
	a.start("scheduler")
	a.awaitMissed("often", record.MissedInOutage, 1)
	a.request(http.MethodPost, "/workflows/often/pause", "")

	missed := must(a.Missed(t.Context(), "often")).Ticks
	if listed := must(a.Workflows(t.Context())).Workflows[0].MissedTicks; int64(listed) != missed {
		t.Errorf("the list has %d of %d", listed, missed)
	}
	done := must(a.Backfill(t.Context(), "often", api.Backfilling{Missed: true}))
	if left := must(a.Missed(t.Context(), "often")); int64(len(done.Runs)) != missed || left.Ticks != 0 || len(left.Missed) != 0 {
		t.Errorf("a backfill made %d runs for %d ticks, and left %+v", len(done.Runs), missed, left)
	}
	runs := a.runsWhere("workflow=often")
	for i := 1; i < len(runs); i++ {
		if step := runs[i].LogicalDate.Std().Sub(runs[i-1].LogicalDate.Std()); step != time.Second {
			t.Errorf("%s lies between two runs", step)
		}
	}
}

func TestATickThatWaitsIsMissedAtAPauseOrANewSchedule(t *testing.T) {
	d := deploy(t)
	const rest = "\ncatchup: latest\nmax_active_runs: 1\ntasks: {only: {type: wait, for: 1h}}"
	state := d.connect(d.stateURL)
	d.start("scheduler")
	busy := map[string]*api.Run{}
	for _, id := range []string{"paused", "changed"} {
		d.put(id, rest)
		busy[id] = must(d.Trigger(t.Context(), id, api.Trigger{}, "", ""))
	}
	d.services["scheduler"].stop(syscall.SIGTERM)
	for id := range busy {
		d.put(id, "schedule: '@yearly'"+rest)
	}
	must(state.Exec(t.Context(), "UPDATE sluice.workflows SET active_since = now() - interval '2 years'"))
	d.start("scheduler")
	for id := range busy {
		d.awaitMissed(id, record.MissedInOutage, 1)
	}

	d.request(http.MethodPost, "/workflows/paused/pause", "")
	d.put("changed", "schedule: '0 0 2 1 *'"+rest)
	for id := range busy {
		d.awaitMissed(id, record.MissedAtLimit, 1)
	}

	d.request(http.MethodPost, "/workflows/paused/resume", "")
	d.request(http.MethodPost, "/runs/"+busy["paused"].ID.String()+"/cancel", "")
	eventually(t, "the tick that ran after all is no longer listed", func() bool {
		return must(d.Missed(t.Context(), "paused")).Ticks == 1
	})
}

func TestAMillionMissedTicksTakeOneRow(t *testing.T) {
	d := deploy(t)
	d.put("often", "schedule: every 1s\ntasks: {only: {type: noop}}")
	state := d.connect(d.stateURL)
	must(state.Exec(t.Context(), "UPDATE sluice.workflows SET active_since = now() - interval '1000001 seconds'"))
	d.start("scheduler")
	d.awaitMissed("often", record.MissedInOutage, 1_000_000)
	if rows := d.count(state, "SELECT count(*) FROM sluice.missed_ticks WHERE ticks >= 1000000"); rows != 1 {
		t.Errorf("they take %d rows", rows)
	}
	preview := must(d.Backfill(t.Context(), "often", api.Backfilling{Missed: true, DryRun: true}))
	if len(preview.Runs) != 10_000 || len(preview.Warnings) != 1 {
		t.Errorf("a backfill would make %d runs, and warns %q", len(preview.Runs), preview.Warnings)
	}
}
