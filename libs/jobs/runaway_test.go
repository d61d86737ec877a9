package jobs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/launch"
	"github.com/sluice-workflows/sluice/libs/store"
	"github.com/sluice-workflows/sluice/libs/workflow"
)

func TestEventsThatRunsPassOnStartOnlySoManyRuns(t *testing.T) {
	w, err := workflow.Parse(workflow.File{ID: "w", Text: []byte("tasks: {a: {type: noop}}")})
	if err != nil {
		t.Fatal(err)
	}
	var d Doer
	start := func(trace, depth int) error {
		event := store.Event{Depth: depth, Document: fmt.Appendf(nil, `{"traceparent": "00-%032x-00000000000000a1-01"}`, trace)}
		return d.StartFor(t.Context(), launch.Target{Workflow: w}, event, launch.Order{}, &store.Intake{})
	}
	for range maxOffspring {
		if err := start(1, relayedDepth); err != nil {
			t.Fatal(err)
		}
	}
	if err := start(1, relayedDepth); !strings.Contains(fmt.Sprint(err), "looks like a loop") {
		t.Errorf("one more gives %v", err)
	}
	if other, near := start(2, relayedDepth), start(1, relayedDepth-1); other != nil || near != nil {
		t.Errorf("another trace gives %v, and an event nearer to the trigger %v", other, near)
	}
}
