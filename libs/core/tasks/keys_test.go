package tasks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile/csvspec"
	_ "github.com/sluice-workflows/sluice/libs/data/format/specs"
)

// render gives a task's field the output of another.
func render[S any](t *testing.T, fields, output string) (spec S, _ error) {
	t.Helper()
	written, err := template.FromJSON([]byte(fields))
	value, valueErr := template.FromJSON([]byte(output))
	if err != nil || valueErr != nil {
		t.Fatal(err, valueErr)
	}
	c := &template.Context{Names: map[string]template.Value{"given": value}}
	err = tasks.Of[S]().Render(&spec, written.(*template.Dict), c, "/")
	return spec, err
}

func TestAValueWithAnUnknownKeyIsRefused(t *testing.T) {
	const run = "0b9e1c52-77aa-4c1e-9d10-5f0c2b7e8a11"
	for _, output := range []string{
		`{"connection": "db", "table": "t", "row_count": 1`,
		`{"columns": ["a"], "rows": [{"a": 1}], "row_count": 1`,
		`{"frame": "runs/` + run + `/files/` + run + `/frame-1.parquet", "columns": ["a"], "row_count": 1`,
	} {
		if _, err := render[tasks.Load](t, `{"source": "{{ given }}"}`, output+"}"); err != nil {
			t.Errorf("%s}: %v", output, err)
		}
		_, sourceErr := render[tasks.Load](t, `{"source": "{{ given }}"}`, output+`, "where": "a = 2"}`)
		_, inputErr := render[tasks.Transform](t, `{"inputs": {"a": "{{ given }}"}}`, output+`, "where": "a = 2"}`)
		for _, err := range []error{sourceErr, inputErr} {
			if !strings.Contains(fmt.Sprint(err), `unknown key "where"`) {
				t.Errorf("%s with a where gives %v", output, err)
			}
		}
	}
	_, err := render[csvspec.Load](t, `{"source": "{{ given }}"}`, `[{"uri": "file:///a.csv", "delimiter": ";"}]`)
	if !strings.Contains(fmt.Sprint(err), `unknown key "delimiter"`) {
		t.Errorf("a file with a delimiter gives %v", err)
	}
}

func TestAFileSensorsOutputStandsForAllItsFiles(t *testing.T) {
	const file = `"name": "x", "path": "/x", "size": 1, "modified": "2026-01-02T00:00:00Z", "uri": `
	spec, err := render[csvspec.Load](t, `{"source": "{{ given }}"}`,
		`{`+file+`"file:///a.csv", "files": [{`+file+`"file:///a.csv"}, {`+file+`"file:///b.csv"}]}`)
	if err != nil || !slices.Equal(spec.Source, []tasks.Pattern{{Path: "file:///a.csv"}, {Path: "file:///b.csv"}}) {
		t.Errorf("got %v, %v", spec.Source, err)
	}
}
