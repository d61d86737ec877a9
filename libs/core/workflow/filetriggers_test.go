package workflow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

const echoFile = "\ntasks: {a: {type: echo, value: '{{ event.data.file.name }}'}}"

func TestAFileTriggerHasDefaultsAndListensToNoEvent(t *testing.T) {
	w := mustParse(t, "on: {files: {connection: vendor, path: ./out/*.csv}, existing: skip}"+echoFile)
	wantEqual(t, []*workflow.FileTrigger{{
		WatchedFiles: workflow.WatchedFiles{Connection: "vendor", Path: "out/*.csv"}, SkipExisting: true,
		PokeInterval: tasks.Duration(time.Minute), StableFor: tasks.Duration(30 * time.Second), Queue: "default",
	}}, w.FileTriggers())
	wantEqual(t, nil, w.Listens())
	wantEqual(t, 2, w.Format)
}

func TestWatchedFilesAreStoredAsOnePattern(t *testing.T) {
	for written, want := range map[string]string{
		"in/*.csv":                  `/srv/\[a]/in/*.csv`,
		"in/":                       `/srv/\[a]/in/*`,
		"/data//in/../a.csv":        "/data/a.csv",
		"s3://bucket/in/?region=eu": "s3://bucket/in/*?region=eu",
	} {
		text := fmt.Sprintf("on: {files: %q, existing: run}%s", written, echoFile)
		w, err := workflow.Parse(workflow.File{ID: "w", Text: []byte(text), Folder: record.Folder{Path: "/srv/[a]"}})
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, want, w.FileTriggers()[0].Path)
	}
}

func TestAFileTriggerThatCannotWorkIsRefused(t *testing.T) {
	for text, words := range map[string]string{
		"on: {files: /in/*}":                                                 "`existing: run` starts a run for each",
		"on: {files: /in/*, existing: all}":                                  "existing",
		"on: {file: /in/*, existing: run}":                                   `did you mean "files"`,
		"on: {files: /in/*, event: a.b, existing: run}":                      "give event or files, not both",
		"on: {files: [/a/*, /b/*], existing: run}":                           "expected one pattern",
		"on: {files: {connection: v}, existing: run}":                        "and a path on it",
		"on: {files: {conection: v, path: a}, existing: run}":                `did you mean "connection"`,
		"on: {files: '/in/{{ ds }}/*', existing: run}":                       "files cannot be a template",
		"on: {files: '/in/[a', existing: run}":                               "is not a pattern",
		"on: {files: in/*, existing: run}":                                   "give an absolute path",
		"on: {files: 'https://example.com/*', existing: run}":                "cannot be listed",
		"on: {files: 'sftp://me:secret@host/*', existing: run}":              "without a login",
		"on: {files: /in/*, existing: run, poke_interval: 0}":                "at least 10ms",
		"on: {files: /in/*, existing: run, queue: a b}":                      "queue",
		"on: [{files: /in/*, existing: run}, {files: /in/, existing: skip}]": "has the same files",
		"on: sluice.file.arrived.v1":                                         "`files: PATTERN`",
		"on: {files: /in/*, existing: run}\nparams: {day: {type: string}}":   "param day needs a default",
		"on: {files: /in/*, existing: run}\nschedule: '@daily'":              "a scheduled run has no file",
	} {
		wantRefusal(t, text+echoFile, words)
	}
}

func TestAWorkflowNeedsAFileUnlessItsTasksAllowForNone(t *testing.T) {
	for task, want := range map[string]bool{
		"value: '{{ event.data.file }}'":                 true,
		"value: '{{ event.data.file if event else 1 }}'": false,
		"value: '{{ event.data.file }}', if: event":      false,
		"value: 1": false,
	} {
		text := strings.Replace("on: {files: /in/*, existing: run}\ntasks: {a: {type: echo, TASK}}", "TASK", task, 1)
		if got := mustParse(t, text).NeedsFile; got != want {
			t.Errorf("%s: got %t", task, got)
		}
	}
}
