package workflow_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

var update = flag.Bool("update", false, "rewrite the expected problems")

const problemsFile = "testdata/problems.txtar"

// refusedWorkflows returns the archive's files, less those that hold what is expected.
func refusedWorkflows(t testing.TB) (whole *txtar.Archive, workflows []txtar.File) {
	t.Helper()
	whole, err := txtar.ParseFile(problemsFile)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range whole.Files {
		if file.Name != "problems" {
			workflows = append(workflows, file)
		}
	}
	return whole, workflows
}

func TestProblems(t *testing.T) {
	want, workflows := refusedWorkflows(t)
	got := &txtar.Archive{Comment: want.Comment}
	// The list is left out of what is expected, so that a new type changes nothing here.
	var names []string
	for _, kind := range tasks.Public() {
		names = append(names, kind.Name)
	}
	allTypes := []byte(strings.Join(names, ", "))
	for _, file := range workflows {
		_, err := workflow.Parse(workflow.File{Name: file.Name, Text: file.Data, ID: "w"})
		if _, ok := errors.AsType[workflow.Problems](err); !ok {
			t.Errorf("%s: got %v; want problems", file.Name, err)
		}
		got.Files = append(got.Files, file, txtar.File{Name: "problems", Data: bytes.ReplaceAll(fmt.Appendln(nil, err), allTypes, []byte("ALL TYPES"))})
	}
	if *update {
		if err := os.WriteFile(problemsFile, txtar.Format(got), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(txtar.Format(want)), string(txtar.Format(got))); diff != "" {
		t.Error(diff)
	}
}

func TestBytesThatAreNotTextAreLocated(t *testing.T) {
	for text, want := range map[string]string{
		"doc: é\ntags: caf\xe9":       "w.yaml:2:10: this is not UTF-8",
		"\uFEFFdoc: é\ntags: caf\xe9": "w.yaml:2:10: this is not UTF-8",
		"d\x00o\x00c\x00":             "w.yaml:1:2: this is not UTF-8",
		"doc: a\r\ntags: \x1b[1m":     "w.yaml:2:7: YAML allows no control characters",
	} {
		wantRefusal(t, text, want)
	}
}

func TestFaultsInATemplateAreLocatedInTheFile(t *testing.T) {
	wantRefusal(t, "tasks:\n  a:\n    type: echo\n    value: '{{ ds | uper }}'", "w.yaml:4:21: ")
	wantRefusal(t, "tasks:\n  a:\n    type: echo\n    value: |\n      one\n      on {{ ds", "w.yaml:6:10: ")
}

func TestAFileThatIsWrongThroughoutGetsAShortReport(t *testing.T) {
	_, err := parse("tasks:\n" + repeat(5000, "  t%d: {type: echo, "+strings.Repeat("k", 900)+": 1}\n"))
	problems, _ := errors.AsType[workflow.Problems](err)
	if len(problems) != 50 || len(problems.Error()) > 40_000 {
		t.Errorf("got %d problems in %d bytes", len(problems), len(problems.Error()))
	}
}

func FuzzParse(f *testing.F) {
	_, workflows := refusedWorkflows(f)
	for _, file := range workflows {
		f.Add(string(file.Data))
	}
	f.Add(pipeline)
	f.Add(smallJSON)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := parse(text)
		if err == nil {
			wantStorable(t, w)
			return
		}
		problems, _ := errors.AsType[workflow.Problems](err)
		if len(problems) == 0 {
			t.Fatalf("the error lists no problems: %v", err)
		}
		for _, p := range problems {
			if p.File != "w.yaml" || p.Line < 1 || p.Line > len(text)+2 || p.Column < 1 || p.Column > len(text)+2 || p.Message == "" {
				t.Fatalf("%v is no place in the file", p)
			}
		}
	})
}
