package system

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// runsWhere lists runs by logical date.
func (d *deployment) runsWhere(query string) []*api.Run {
	runs := must(d.Runs(d.t.Context(), must(url.ParseQuery(query+"&limit=1000")))).Runs
	slices.SortStableFunc(runs, func(a, b *api.Run) int { return a.LogicalDate.Std().Compare(b.LogicalDate.Std()) })
	return runs
}

func (d *deployment) awaitRuns(query string, n int) (runs []*api.Run) {
	d.t.Helper()
	eventually(d.t, fmt.Sprintf("there are %d runs with %s", n, query), func() bool { runs = d.runsWhere(query); return len(runs) >= n })
	return runs
}

func outputs(runs []*api.Run, task string) string {
	var all []string
	for _, run := range runs {
		all = append(all, strings.Trim(string(run.Tasks[task].Output), `"`))
	}
	return strings.Join(all, " ")
}

func TestSchedulingGoesOnAcrossBothClockChanges(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	for id, dates := range map[string]string{"spring": "start_date: 2025-03-29\nend_date: 2025-04-01", "autumn": "start_date: 2025-10-25\nend_date: 2025-10-28"} {
		d.put(id, dates+"\nschedule: 30 2 * * *\ntimezone: Europe/Budapest\ncatchup: all\nmax_active_runs: 1\ntasks: {when: {type: echo, value: '{{ ts }}'}}")
	}
	for id, want := range map[string]string{
		"spring": "2025-03-29T02:30:00+01:00 2025-03-30T03:30:00+02:00 2025-03-31T02:30:00+02:00",
		"autumn": "2025-10-25T02:30:00+02:00 2025-10-26T02:30:00+01:00 2025-10-27T02:30:00+01:00",
	} {
		if got := outputs(d.awaitRuns("state=success&workflow="+id, 3), "when"); got != want {
			t.Errorf("%s ran at %s", id, got)
		}
	}
}

func TestNoTickIsMissedOrDoubledAcrossATakeover(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const definition = "schedule: every 1s\ntasks: {tick: {type: echo}}\ncatchup: "
	d.put("all", definition+"all")
	d.put("none", definition+"none")
	d.awaitRuns("workflow=none", 2)
	d.services["scheduler"].stop(syscall.SIGKILL)
	before := len(d.runsWhere("workflow=none"))
	d.start("scheduler")

	gaps := func(runs []*api.Run) (wide int) {
		for i := 1; i < len(runs); i++ {
			if gap := runs[i].LogicalDate.Std().Sub(runs[i-1].LogicalDate.Std()); gap < time.Second {
				t.Errorf("two runs are %s apart", gap)
			} else if gap > time.Second {
				wide++
			}
		}
		return wide
	}
	if gaps(d.awaitRuns("workflow=none", before+2)) == 0 {
		t.Error("catchup: none ran every tick of the outage")
	}
	if gaps(d.awaitRuns("workflow=all", before+4)) != 0 {
		t.Error("catchup: all missed a tick")
	}
}

func TestAPauseHoldsRunsAndSurvivesADeployment(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("clock", "schedule: every 1s\ntasks: {tick: {type: noop}}")
	d.put("flow", "tasks: {say: {type: echo}}")
	must(d.Pause(t.Context(), "flow", true))
	run := d.begin("schedule: every 1s\ntasks: {say: {type: echo, value: 2}}")
	d.awaitRuns("workflow=clock", len(d.runsWhere("workflow=clock"))+3)
	if runs := d.runsWhere("workflow=flow"); len(runs) != 1 || runs[0].State != record.Queued {
		t.Fatalf("while paused there are %d runs", len(runs))
	}
	d.awaitWhy(run, "", "flow is paused")

	resumed := time.Now()
	must(d.Pause(t.Context(), "flow", false))
	d.expect(run, record.Success)
	if first := d.awaitRuns("workflow=flow&kind=scheduled", 1)[0]; first.LogicalDate.Std().Before(resumed.Add(-100 * time.Millisecond)) {
		t.Errorf("a tick of the pause ran: %v", first.LogicalDate.Std())
	}
}

func TestABackfillGivesEachTickOneRun(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	const definition = "schedule: 0 5 * * *\ntimetable: interval\ntimezone: Asia/Tokyo\nstart_date: 2025-01-01\ntasks: {day: {type: shell, command: '%s'}}"
	d.put("flow", fmt.Sprintf(definition, "echo {{ ds }}/{{ data_interval_end.day }}; test {{ ds }} != 2025-01-02"))
	actions := func(b api.Backfilling) (all []string) {
		for _, run := range must(d.Backfill(t.Context(), "flow", b)).Runs {
			all = append(all, run.Action)
		}
		return all
	}
	if got := actions(api.Backfilling{From: "2024-12-25", To: "2025-01-03"}); fmt.Sprint(got) != "[create create create]" {
		t.Fatal(got)
	}
	d.awaitRuns("state=failed", 1)
	d.awaitRuns("state=success", 2)

	d.put("flow", fmt.Sprintf(definition, "echo new"))
	again := api.Backfilling{From: "2025-01-01", To: "2025-01-04", Reprocess: "failed", DryRun: true}
	if got := actions(again); fmt.Sprint(got) != "[keep rerun keep create]" || len(d.runsWhere("kind=backfill")) != 3 {
		t.Errorf("the dry run gives %v", got)
	}
	again.DryRun = false
	actions(again)
	if got := outputs(d.awaitRuns("state=success&kind=backfill", 4), "day"); got != "2025-01-01/2 new 2025-01-03/4 new" {
		t.Errorf("the runs say %s", got)
	}
	if _, err := d.Backfill(t.Context(), "flow", api.Backfilling{From: "2999-01-01", To: "2999-01-05"}); err == nil {
		t.Error("the future was backfilled")
	}
}

func TestClearingTheOlderRunDoesNotDeadlock(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.put("flow", `
schedule: "@daily"
start_date: 2025-01-01
end_date: 2025-01-03
catchup: all
max_active_runs: 1
tasks: {load: {type: shell, command: 'test -e DIR/go && echo {{ ds }} >> DIR/days', depends_on_past: true}}`)
	failed := d.awaitRuns("state=failed", 1)[0].ID.String()
	d.awaitWhy(d.awaitRuns("state=running", 1)[0].ID.String(), "", "has not succeeded in the run before, "+failed)
	d.release()
	must(d.Clear(t.Context(), failed, api.Clearing{Failed: true}))
	d.awaitRuns("state=success", 3)
	if days := fmt.Sprint(d.lines("days")); days != "[2025-01-01 2025-01-02 2025-01-03]" {
		t.Errorf("the days ran as %s", days)
	}
}

func TestAScheduleThatIsChangedToOnceRunsOnce(t *testing.T) {
	d := deploy(t, "scheduler")
	d.put("flow", "schedule: every 1h\ntasks: {a: {type: noop}}")
	d.awaitRuns("state=success", 1)
	d.put("flow", "schedule: '@once'\nstart_date: 2025-01-01\ntasks: {a: {type: noop}}")
	d.awaitRuns("state=success", 2)
	d.put("flow", "schedule: '@once'\ntasks: {b: {type: noop}}")
	d.expect(d.trigger("flow"), record.Success)
	if runs := d.runsWhere("kind=scheduled"); len(runs) != 2 {
		t.Errorf("there are %d scheduled runs", len(runs))
	}
}
