package workflow_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func folder(files map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range files {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

func queryIn(file string) string {
	return "tasks: {a: {type: sql, connection: local, file: " + file + "}}"
}

func TestAProjectLoadsWhatIsRightAndReportsTheRest(t *testing.T) {
	const hello = "tasks: {a: {type: echo}}"
	workflows, problems := workflow.Project{Label: "flows", Root: record.Folder{Bundle: "b"}, Files: folder(map[string]string{
		"hello.yaml":          hello,
		"other.JSON":          smallJSON,
		"sales/daily.yml":     queryIn("../sql/good.sql"),
		"sql/good.sql":        "\uFEFFSELECT\r\n{{ ds }}",
		"sql/bad.sql":         "SELECT 1\nFROM {{ params.b }}",
		"sql/huge.sql":        strings.Repeat(" ", workflow.MaxSize),
		"wrong/bad.yaml":      queryIn("../sql/bad.sql"),
		"wrong/escape.yaml":   queryIn("../../a.sql"),
		"wrong/hello.yaml":    hello,
		"wrong/huge.yaml":     queryIn("../sql/huge.sql"),
		"wrong/missing.yaml":  queryIn("a.sql"),
		"wrong/misspelt.yaml": "taks: {}",
		"settings.yaml":       "colour: blue",
		"manifests.yaml":      "kind: A\n---\nkind: B",
		"wrong/syntax.yaml":   "tasks: 'a",
		"empty.yaml":          "",
		"data.json":           "[not even JSON",
		".git/x.yaml":         hello,
		".hidden.yaml":        hello,
		"node_modules/y.yaml": hello,
	})}.Load()

	var loaded []string
	for _, w := range workflows {
		loaded = append(loaded, fmt.Sprintf("%s in %s/%s: %s", w.ID, w.Folder.Bundle, w.Folder.Path, w.Task("a").Fields))
	}
	wantEqual(t, []string{
		`hello in b/.: {}`,
		`other in b/.: {"command":"echo /😀\n"}`,
		`daily in b/sales: {"connection":"local","sql":"SELECT\n{{ ds }}"}`,
	}, loaded)
	wantEqual(t, `flows/sql/bad.sql:2:9: unknown param "b"; declare it under params
flows/wrong/escape.yaml:1:49: cannot read ../../a.sql: it is outside the folder that is deployed
flows/wrong/hello.yaml:1:1: the id "hello" is taken by flows/hello.yaml
flows/wrong/huge.yaml:1:49: with this file the definition is over the limit of 5 MB
flows/wrong/missing.yaml:1:49: cannot read a.sql: file does not exist
flows/wrong/misspelt.yaml:1:1: unknown key "taks"; did you mean "tasks"?
flows/wrong/syntax.yaml:1:8: this quote is never closed`, problems.Error())
}

func TestALocalFileMayReadBesideItsFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, folder(map[string]string{"flows/daily.yaml": queryIn("../a.sql"), "a.sql": "SELECT 1"})); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	w, err := workflow.LoadFile("flows/daily.yaml")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "daily", w.ID)
	wantEqual(t, record.Folder{Path: filepath.Join(dir, "flows")}, w.Folder)
	wantEqual(t, `{"connection":"local","sql":"SELECT 1"}`, string(w.Task("a").Fields))

	_, err = workflow.LoadFile("flows/none.yaml")
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "flows/none.yaml: ") {
		t.Errorf("got %v", err)
	}
	_, err = workflow.OpenDir("a.sql")
	wantEqual(t, "a.sql is not a folder", fmt.Sprint(err))
}

func TestAnOpenFolderIsKnownByItsPath(t *testing.T) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "flows")
	files := folder(map[string]string{"flows/daily.yaml": queryIn("../a.sql"), "a.sql": "SELECT 1"})
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	t.Chdir(link)
	project, err := workflow.OpenDir("../flows")
	if err := errors.Join(err, os.Remove(dir), os.CopyFS(parent, files)); err != nil {
		t.Fatal(err)
	}
	if workflows, problems := project.Load(); len(workflows) != 1 {
		t.Errorf("got %v, %v", workflows, problems)
	}
}

func TestARescanReadsAgainOnlyWhatHasChanged(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	const query = "tasks: {a: {type: sql, connection: c, file: %s}}"
	files := fstest.MapFS{
		"same.yaml": file(fmt.Sprintf(query, "same.sql")), "same.sql": file("SELECT 1"),
		"edited.yaml": file("tasks: {a: {type: noop}}"),
		"query.yaml":  file(fmt.Sprintf(query, "query.sql")), "query.sql": file("SELECT 1"),
		"mended.yaml": file(fmt.Sprintf(query, "mended.sql")),
	}
	project := workflow.Project{Files: files}
	first := project.Scan()
	files["edited.yaml"], files["query.sql"], files["mended.sql"] = file("tasks: {b: {type: noop}}"), file("SELECT 2"), file("SELECT 3")
	second := project.Rescan(first)
	for _, w := range second.Workflows {
		if kept := slices.Contains(first.Workflows, w); kept != (w.ID == "same") {
			t.Errorf("%s is kept: %t", w.ID, kept)
		}
	}
	if len(first.Problems) != 1 || len(second.Workflows) != 4 {
		t.Errorf("the problems were %v, and are %v", first.Problems, second.Problems)
	}
}
