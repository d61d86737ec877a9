package store_test

import (
	"fmt"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

func TestALargeDeploymentIsAllOrNothing(t *testing.T) {
	s := migrated(t)
	var all []*workflow.Workflow
	for i := range 250 {
		all = append(all, must(workflow.Parse(workflow.File{ID: fmt.Sprint("w", i), Text: []byte("tasks: {a: {type: noop}}")})))
	}
	refused := *all[0]
	refused.ID = "\x00"
	if _, err := s.Deployments.Deploy(t.Context(), store.Deployment{Workflows: append(all, &refused), Origin: store.FromAPI}); err == nil {
		t.Fatal("Postgres took an id that it cannot store")
	}
	if difference := must(s.Deployments.Deploy(t.Context(), store.Deployment{Workflows: all, Origin: store.FromAPI})); len(difference.Changed) != len(all) {
		t.Errorf("after a deployment that failed at its end, %d of %d workflows are new", len(difference.Changed), len(all))
	}
}
