package workflow_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sluice-workflows/sluice/libs/base/template"
	_ "github.com/sluice-workflows/sluice/libs/connectors" // their task types, and their default connection
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func parse(text string) (*workflow.Workflow, error) {
	return workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)})
}

func mustParse(t *testing.T, text string) *workflow.Workflow {
	t.Helper()
	w, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	wantStorable(t, w)
	return w
}

func wantRefusal(t *testing.T, text, words string) {
	t.Helper()
	if _, err := parse(text); !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("%.60q: got %.300v; want a refusal with %q", text, err, words)
	}
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

// wantStorable checks that a run, which gets the workflow from its JSON, gets all of it.
func wantStorable(t *testing.T, w *workflow.Workflow) {
	t.Helper()
	describe := func(w *workflow.Workflow) (stored []byte, links []string) {
		stored, err := json.Marshal(w)
		if err != nil {
			t.Fatal(err)
		}
		for _, task := range w.Tasks {
			links = append(links, fmt.Sprint(task.Index, task.Kind.Name, task.Options, task.OutputUsed, names(task.Downstream)))
		}
		return stored, links
	}
	stored, links := describe(w)
	decoded, err := workflow.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	storedAgain, linksAgain := describe(decoded)
	wantEqual(t, string(stored), string(storedAgain))
	wantEqual(t, links, linksAgain)
}

func names(tasks []*workflow.Task) (names []string) {
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	return names
}

// repeat writes format n times, with %d standing for i, and %next for i+1.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(format, "%d", strconv.Itoa(i)), "%next", strconv.Itoa(i+1)))
	}
	return text.String()
}

func fromJSON(t *testing.T, object string) *template.Dict {
	t.Helper()
	value, err := template.FromJSON([]byte(object))
	if err != nil {
		t.Fatal(err)
	}
	return value.(*template.Dict)
}

func toJSON(t *testing.T, value template.Value) string {
	t.Helper()
	document, err := template.ToJSON(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(document)
}
