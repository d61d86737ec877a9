package workflow_test

import (
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestAPythonTaskCountsAgainstTheConnectionsThatItLists(t *testing.T) {
	w, err := workflow.Parse(workflow.File{
		Name: "flow.yaml", ID: "flow", Text: []byte(`tasks: {only: {type: python, file: a.py, connections: [erp, crm, "*"]}}`),
		Read: func(path string) ([]byte, string, error) { return []byte("def main(): pass\n"), path, nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, []string{"crm", "erp"}, w.Task("only").Sources)
}
