package gateway_test

import (
	"net/http"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func TestOnlyThoseWhoDeploySeeAWebhooksAddress(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`
notify: {failure: [{webhook: "https://hooks.example.com/services/key-of-the-webhook"}]}
tasks: {only: {type: noop}}`)))
	operator := s.user("operator")
	for _, path := range []string{"/workflows/flow/source", "/workflows/flow/source?download=on"} {
		operator.open(path).expect(http.StatusOK, "https://hooks.example.com/***").lacks("key-of-the-webhook")
	}
	s.user("admin").open("/workflows/flow/source").expect(http.StatusOK, "key-of-the-webhook")
}

func TestPagesShowAViewerNothingOfASensitiveRun(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`{sensitive: true, tasks: {only: {type: sql, connection: c, sql: SELECT 1}}}`)))
	run := must(s.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(`{"p": "diagnosis"}`)}, "", "")).ID.String()
	s.sql(`INSERT INTO sluice.tasks (run, task, item, state, attempt, failures, losses, worker, output, error, items, item_count, standing)
		VALUES ('` + run + `', 'only', -1, 'failed', 1, 0, 0, '', '"diagnosis"', 'diagnosis', '', 0, '') RETURNING task`)
	s.sql(`INSERT INTO sluice.logs (run, task, item, attempt, seq, logged_at, text)
		VALUES ('` + run + `', 'only', -1, 1, 0, now(), 'SQL> diagnosis') RETURNING task`)
	viewer := s.user("viewer")
	operator := s.user("operator")
	task := "/runs/" + run + "/tasks/only"
	for _, path := range []string{"/runs/" + run, task, task + "?tab=output", task + "?tab=sql", task + "?search=sql", task + "/log.txt", task + "/output.json"} {
		viewer.open(path).lacks("diagnosis")
		operator.open(path).expect(http.StatusOK, "diagnosis")
	}
	viewer.open(task).expect(http.StatusOK, "This task is sensitive")
}

func TestPagesShowMissedTicks(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`{schedule: "@daily", tasks: {only: {type: noop}}}`)))
	s.sql(`INSERT INTO sluice.missed_ticks VALUES ('flow', '2026-01-01Z', '2026-01-03Z', '2026-01-04Z', 3, 3, 'outage', '@daily', 'UTC', false) RETURNING reason`)
	operator := s.user("operator")
	operator.open("/").expect(http.StatusOK, "3 missed ticks")
	operator.open("/workflows/flow").expect(http.StatusOK, "3 ticks", "backfill?missed=on")
	operator.open("/workflows/flow/backfill?missed=on").expect(http.StatusOK, "2026-01-02", "Start 3 runs")
}

func TestARunLikeAnotherDoesNotTakeItsMaskedParams(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`{params: {key: none, region: eu}, tasks: {only: {type: noop}}}`)))
	run := must(s.Trigger(t.Context(), "flow", api.Trigger{Params: []byte(`{"key": "Bearer ***", "region": "us"}`)}, "", ""))
	form := s.user("operator").open("/workflows/flow/trigger?like=" + run.ID.String())
	form.expect(http.StatusOK, `value="us"`, "type it again")
	form.lacks(`value="Bearer ***"`)
}
