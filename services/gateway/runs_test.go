package gateway_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func TestAPageOfLargeRunsEndsEarlyAndTheNextHasTheRest(t *testing.T) {
	s, text := newSite(t), []byte("tasks:\n")
	for i := range workflow.MaxTasks {
		text = fmt.Appendf(text, "  t%d: {type: noop}\n", i)
	}
	must(s.PutWorkflow(t.Context(), "large", text))
	for range 6 {
		must(s.Trigger(t.Context(), "large", api.Trigger{}, "", ""))
	}
	first := must(s.Runs(t.Context(), nil))
	if len(first.Runs) != 5 || first.Next == nil {
		t.Fatalf("the first page has %d runs", len(first.Runs))
	}
	rest := must(s.Runs(t.Context(), url.Values{"cursor": {*first.Next}}))
	brief := must(s.Runs(t.Context(), url.Values{"detail": {"run"}}))
	if len(rest.Runs) != 1 || rest.Next != nil || len(brief.Runs) != 6 {
		t.Errorf("the next page has %d runs, and one without tasks %d", len(rest.Runs), len(brief.Runs))
	}
}
