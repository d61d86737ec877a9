//go:build upgrade

package system

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/pythontest"
)

func TestTheExamplesOfTheReleaseRun(t *testing.T) {
	m := newMachine(t)
	if err := os.CopyFS(m.dir, os.DirFS(released(t, "examples"))); err != nil {
		t.Fatal(err)
	}
	env := []string{"SLUICE_HOME=" + m.home, "SLUICE_PYTHON=" + pythontest.Interpreter(t)}
	examples := must(filepath.Glob(filepath.Join(m.dir, "*/*.yaml")))
	if len(examples) != 20 {
		t.Fatalf("there are %d examples", len(examples))
	}
	for _, example := range examples {
		command := []string{filepath.Join(binaries, "sluice"), "run", example}
		switch filepath.Base(filepath.Dir(example)) {
		case "iris", "synthetic-sales":
			command = append([]string{"sluice-sim", "iris", "--"}, command...)
		case "tm1":
			command = append([]string{"sluice-sim", "tm1", "--model", filepath.Join(m.dir, "tm1/model.yml"), "--"}, command...)
		case "daily-orders":
			command = append(command, "--date", "2030-01-01")
		}
		if filepath.Base(example) == "rents.yaml" {
			command[1] = "validate" // it needs MLflow, which `make test-integrations` has
		}
		if run := startProcess(t, env, command[0], command[1:]...); run.exitCode() != 0 {
			t.Errorf("%s printed:\n%s", example, run.printed())
		}
	}
}

var (
	yamlBlock   = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	pythonBlock = regexp.MustCompile("(?s)```python\n(.*?)```")
	pythonFile  = regexp.MustCompile(`\w+\.py\b`)
	// reachesOut matches a workflow that would wait, or use something outside its folder and its database.
	reachesOut = regexp.MustCompile(`://|/srv/|/data/|sensor|email|notify|http|tm1|wait|queue:|python|operator|iris|connection: (warehouse|erp)`)
)

// Each workflow must get as far as it did: through validation, through a run on a
// virtual clock that renders every field, and, if it needs no other system, through a real run.
func TestTheWorkflowsInTheManualOfTheReleaseRun(t *testing.T) {
	t.Parallel()
	pages := append(must(filepath.Glob(released(t, "docs")+"/*.md")), released(t, "README.md"))
	passed := map[string]int{}
	for _, name := range pages {
		page := string(must(os.ReadFile(name)))
		for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
			path := writeManualExample(t, page, block[1])
			commands := []string{"validate", "test"}
			if !reachesOut.MatchString(block[1]) {
				commands = append(commands, "run")
			}
			for _, command := range commands {
				if tryWorkflow(t, released(t, "bin/sluice"), command, path).exitCode() != 0 {
					break
				}
				passed[command]++
				if today := tryWorkflow(t, "sluice", command, path); today.exitCode() != 0 {
					t.Errorf("sluice %s now fails on this workflow of %s:\n%s\n%s", command, filepath.Base(name), block[1], today.printed())
				}
			}
		}
	}
	t.Logf("the release got so many through each command: %v", passed)
	if passed["validate"] < 26 || passed["test"] < 20 || passed["run"] < 8 {
		t.Errorf("too few workflows were compared: %v", passed)
	}
}

// writeManualExample gives a workflow a folder with the files that the manual speaks of.
func writeManualExample(t *testing.T, page, definition string) (path string) {
	d := &deployment{t: t, dir: t.TempDir()}
	if !strings.Contains("\n"+definition, "\ntasks:") {
		definition += "tasks: {a: {type: noop}}\n"
	}
	d.writeFile("flow.yaml", definition)
	d.writeFile("flow.test.yaml", "scenarios: [{name: all goes well, expect: {state: success}}]")
	d.writeFile("sales.csv", "region,store,day,amount\nEurope,1,2026-01-13,12.50\n")
	d.writeFile("penguins.csv", "Sample Number,Body Mass (g)\n1,3750\n2,NA\n")
	d.writeFile("movies.csv", string(must(os.ReadFile(released(t, "examples/top-movies/movies.csv")))))
	d.writeFile("rebuild.sql", "SELECT 1")
	var python strings.Builder
	for _, block := range pythonBlock.FindAllStringSubmatch(page, -1) {
		python.WriteString(block[1])
	}
	for _, name := range pythonFile.FindAllString(definition, -1) {
		d.writeFile(name, python.String())
	}
	for _, script := range []string{"prepare.sh", "export.sh", "report.sh", "archive.sh"} {
		if err := os.WriteFile(filepath.Join(d.dir, script), []byte("#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(d.dir, "flow.yaml")
}

func tryWorkflow(t *testing.T, program, command, path string) *process {
	env := []string{"SLUICE_HOME=" + t.TempDir(), "SLUICE_PYTHON=" + pythontest.Interpreter(t)}
	if command == "run" {
		data := pgtest.NewDatabase(t)
		(&deployment{t: t}).execute(data, "CREATE TABLE sales AS SELECT 'Europe' AS region, 1 AS store, date '2026-01-13' AS day")
		env = append(env, "SLUICE_DATABASE_URL="+pgtest.NewDatabase(t), "SLUICE_CONN_LOCAL="+data)
	}
	return startProcess(t, env, program, command, path)
}

// A process of the release ignores a key that it does not know, unless the key raises the format.
func TestEachKeySinceTheReleaseRaisesTheFormat(t *testing.T) {
	known := string(must(os.ReadFile(released(t, "schemas/workflow.schema.json"))))
	for _, source := range must(filepath.Glob(released(t, "libs/tasks") + "/*.go")) {
		known += string(must(os.ReadFile(source))) // for the keys that no author writes
	}
	specs := map[string]reflect.Type{"a workflow": reflect.TypeFor[workflow.Settings](), "any task": reflect.TypeFor[workflow.Options]()}
	for _, taskType := range tasks.All {
		if taskType.Since == 0 && !strings.Contains(known, fmt.Sprintf("%q", taskType.Name)) {
			t.Errorf("the type %s needs Since", taskType.Name)
		} else if taskType.Since == 0 {
			specs[taskType.Name] = taskType.Spec
		}
	}
	for owner, spec := range specs {
		for _, field := range tasks.FieldsOf(spec) {
			if field.Since == 0 && !strings.Contains(known, string(must(json.Marshal(field.Name)))) {
				t.Errorf("%s of %s needs the tag `since`", field.Name, owner)
			}
		}
	}
}
