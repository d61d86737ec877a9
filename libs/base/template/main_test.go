package template_test

import (
	"errors"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func TestMain(m *testing.M) {
	// Set before the command line is read, so that -rapid.seed still overrides it.
	for name, value := range map[string]string{"rapid.seed": "20261201", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func dict(document string) *template.Dict {
	return must(template.FromJSON([]byte(document))).(*template.Dict)
}

func parse(source string) *template.Template { return must(template.Parse(source)) }

func names(pairs ...template.Value) *template.Context {
	c := &template.Context{Names: map[string]template.Value{}}
	for i := 0; i < len(pairs); i += 2 {
		c.Names[pairs[i].(string)] = pairs[i+1]
	}
	return c
}

var errTooManyRows = errors.New("too many rows")

// sampleRun is a run that starts at half past midnight, on the day after the clocks went forward.
func sampleRun() *template.Context {
	date := time.Date(2026, 3, 30, 0, 30, 0, 0, must(time.LoadLocation("Europe/Budapest")))
	row := dict(`{"Revenue": 12.50, "id": 12345678901234567890}`)
	row.FoldCase()
	tasks := dict(`{"load": {"state": "success"}, "totals": {}, "huge": {}, "count": {"output": {"n": 3}}}`)
	setOutput := func(name string, output template.Value) {
		task, _ := tasks.Get(name)
		task.(*template.Dict).Set("output", output)
	}
	setOutput("load", template.Table{Connection: "local", Name: "sales", RowCount: 7})
	setOutput("totals", template.Lazy(func() (template.Value, error) { return template.NewList(row), nil }))
	setOutput("huge", template.Failure{Err: errTooManyRows})
	c := &template.Context{
		Workflow: "daily_sales", Task: "report", RunID: "r1", Attempt: 2,
		LogicalDate: date, IntervalStart: date.UTC(), IntervalEnd: date,
		Params: dict(`{"region": "O'Brien", "ids": [3, 1, 2], "code": "42", "items": "mine", "nested": {"list": []}}`),
		Tasks:  tasks, Macros: map[string]*template.Macro{},
	}
	for signature, body := range map[string]string{
		"days_ago(n=1)": "{{ logical_date.subtract(days=n) }}",
		"in_region(r)":  "region = {{ r }}\n",
		"broken()":      "\n\n{{ nope }}",
	} {
		macro := must(template.ParseMacro(signature, body))
		c.Macros[macro.Name()] = macro
	}
	return c
}

func text(source string, c *template.Context) (string, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return "", err
	}
	return parsed.Text(c)
}

func wantError(t *testing.T, source string, err error, kind template.ErrorKind, message string) {
	t.Helper()
	var fault *template.Error
	if !errors.As(err, &fault) || fault.Kind != kind || !strings.Contains(fault.Error(), message) {
		t.Errorf("%.200s: got %v, want a %s error with %q", source, err, kind, message)
	}
}
