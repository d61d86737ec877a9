package gateway_test

import (
	"net/http"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func TestTheStatePageSetsAndResets(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`
tasks:
  copy: {type: sql.sync, source: {connection: a, table: t}, connection: b, table: t, watermark: at}
  count: {type: noop, remember: {cursor: 1}}`)))
	const page = "/workflows/flow/state"
	operator := s.user("operator")
	operator.open(page).expect(http.StatusOK, "Nothing is remembered", "none yet")
	operator.submit(page, "name", "cursor", "value", "<b>1200")
	operator.submit(page, "task", "copy", "watermark", "2026-02-03")
	operator.open(page).expect(http.StatusOK, "&lt;b&gt;1200", "pending", "<code>2026-02-03</code>")
	operator.submit(page, "task", "copy", "watermark", "soon").expect(http.StatusUnprocessableEntity, "neither a number nor a time")
	s.user("viewer").submit(page, "name", "cursor", "reset", "").expect(http.StatusForbidden)
	operator.submit(page, "name", "cursor", "reset", "")
	operator.submit(page, "task", "copy", "reset", "")
	operator.open(page).expect(http.StatusOK, "Nothing is remembered", "reset by").lacks("1200", "2026-02-03")
}

func TestStateShowsNoSecretAndAViewerNothingSensitive(t *testing.T) {
	s := newSite(t)
	must(s.PutWorkflow(t.Context(), "flow", []byte(`
tasks:
  private: {type: noop, sensitive: true, remember: {patient: x}}
  public: {type: noop}`)))
	must(s.SetState(t.Context(), "flow", "patient", api.StateSetting{Text: new("diagnosis")}))
	const token = `{"value": "Bearer s3cr3t-t0ken", "privacy": {"concealed": ["s3cr3t-t0ken"]}}`
	s.sql(`INSERT INTO sluice.state VALUES ('flow', 'login', '` + token + `', '', now(), false) RETURNING name`)
	run := must(s.Trigger(t.Context(), "flow", api.Trigger{}, "", "")).ID.String()
	s.sql(`INSERT INTO sluice.tasks (run, task, item, state, attempt, failures, losses, worker, output, error, items, item_count, standing)
		VALUES ('` + run + `', 'public', -1, 'success', 1, 0, 0, '', '', '', '', 0,
			'{"reading": {"state": {"login": ` + token + `, "patient": {"value": "diagnosis", "task": "private"}}}}') RETURNING task`)
	operator := s.user("operator")
	viewer := s.user("viewer")
	for _, path := range []string{"/workflows/flow/state", "/runs/" + run + "/tasks/public"} {
		operator.open(path).expect(http.StatusOK, "diagnosis", "Bearer ***").lacks("s3cr3t")
		viewer.open(path).expect(http.StatusOK, "patient").lacks("diagnosis", "s3cr3t")
	}
}
