package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func compile(t testing.TB, text string) *workflow.Workflow {
	t.Helper()
	w, err := workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func read(w *workflow.Workflow, text string) (*File, error) {
	return parse("t.yaml", []byte(text), func(string) (*File, error) { return &File{Workflow: w}, nil })
}

func runScenario(t testing.TB, w *workflow.Workflow, scenario *Scenario) *Outcome {
	t.Helper()
	outcome, err := Run(t.Context(), w, nil, scenario)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestScenarioFilesPass(t *testing.T) {
	for _, folder := range []string{"testdata", "../../../examples"} {
		names, err := Find(folder)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			file, err := new(Loader).Load(name)
			if err != nil {
				t.Fatal(err)
			}
			for _, scenario := range file.Scenarios {
				outcome, err := Run(t.Context(), file.Workflow, file.Siblings, scenario)
				if err != nil {
					t.Fatal(err)
				}
				for _, unmet := range scenario.Check(outcome) {
					t.Errorf("%s: %s: want %s, got %s", unmet.Place, unmet.What, unmet.Want, unmet.Got)
				}
			}
		}
	}
}

func TestWhatIsNotMetIsTold(t *testing.T) {
	const echo = "{tasks: {a: {type: echo, value: {n: 1.50, list: [1, x]}}}, notify: {success: [{email: a@example.com}]}}"
	sensor := func(keys string) string { return "tasks: {a: {type: sql.sensor, connection: c, sql: x, " + keys + "}}" }
	for _, c := range []struct{ workflow, scenario, want string }{
		{echo, "expect: {tasks: {a: {output: {n: 1.5}}}}", ""},
		{echo, "tasks: {a: {error: boom}}", "state: success / failed (a: boom)"},
		{echo, "expect: {tasks: {a: {output: {list: ['1', x]}}}}", `tasks.a.output.list[0]: "1" / 1`},
		{echo, "expect: {tasks: {a: {output: {list: [1]}}}}", "tasks.a.output.list: [1] / [1,"},
		{echo, "expect: {tasks: {a: {output: {m: null}}}}", "tasks.a.output.m: null / no such key"},
		{echo, "expect: {tasks: {a: {fields: {value: {n: 15}}}}}", "tasks.a.fields.value.n: 15 / 1.5"},
		{echo, "expect: {tasks: {a: {attempts: 2}}}", "tasks.a.attempts: 2 / 1"},
		{echo, "expect: {tasks: {a: {error: boom}}}", `tasks.a.error: text that contains "boom" / ""`},
		{echo, "expect: {tasks: {a: skipped}}", "tasks.a.state: skipped / success"},
		{echo, "expect: {took: {at_least: 1m}}", "took: at least 1m0s / 0s"},
		{echo, "expect: {alerts: []}", "alerts: none / success of w to a@example.com after 0s"},
		{echo, "expect: {alerts: [{on: success, to: b@}]}", "alerts[0].to"},
		{sensor("expected_result: 5, tolerance: 1"), "tasks: {a: {output: {n: 3}}}", "the first cell is 3, expected 5 ± 1"},
		{sensor("expected_result: 5, tolerance: 1"), "tasks: {a: {output: {n: 4}}}", ""},
		{sensor("at_least: 5"), "tasks: {a: {output: {n: 3}}}", "expected at least 5"},
		{sensor("stable_for: 12m"), "tasks: {a: {ready_after: 1h}}, expect: {took: 75m}", ""},
		{"tasks: {a: {type: echo, depends_on_past: true}}", "before: {a: failed}", "the run never ends: a waits for the run before"},
		{"tasks: {a: {type: echo, depends_on_past: true}}", "before: {a: skipped}", ""},
		{
			"tasks: {a: {type: sql, connection: c, sql: x, for_each: [1, 2, 3]}}",
			"connections: {c: 'postgres://db?max_connections=2'}, tasks: {a: {takes: 1m}}, expect: {took: 2m}", "",
		},
		{"tasks: {a: {type: workflow, workflow: w, for_each: [1, 2]}}", "", "state: success / failed"},
		{
			"{max_active_runs: 1, params: {n: 3}, tasks: {work: {type: wait, for: 1m}, " +
				"again: {type: workflow, workflow: w, needs: work, if: params.n, for_each: [1, 2], params: {n: '{{ params.n - 1 }}'}}}}",
			"expect: {took: 15m}", "",
		},
		{echo, "tasks: {a: never}", "the run never ends: a is still running"},
		{"tasks: {a: {type: wait, event: go}}", "events: [stop]", "the run never ends: a waits for an event of type go"},
		{"tasks: {a: {type: file.sensor, path: x, timeout: 3000d, poke_interval: 1s}}", "tasks: {a: never}", "steps: a is a sensor that finds nothing"},
		{"tasks: {a: {type: echo, for_each: [1]}}", "tasks: {'a[1]': skip}", "tasks.a[1]: an item to give its result to / a list of 1"},
		{"tasks: {a: {type: echo, for_each: [1]}}", "expect: {tasks: {'a[1]': success}}", "tasks.a[1]: to be in the run"},
		{"tasks: {a: {type: shell, command: 'x {{ var.value.v }}', allow_failure: true}}", "", "a: templates that render / command:"},
		{"tasks: {a: {type: sql, connection: c, sql: '{{ var.value.v }}'}}", "expect: failed", "a: templates that render / sql:"},
		{"tasks: {a: {type: noop, if: '{{ var.value.v }}'}}", "expect: failed", "a: templates that render / if:"},
		{"tasks: {a: {type: echo, value: '{{ var.value.v }}'}}", "expect: {state: failed, tasks: {a: {error: value}}}", ""},
		{"{tasks: {a: {type: noop}}, notify: {success: [{email: '{{ var.value.v }}'}]}}", "", "notify.success of w: templates that render"},
	} {
		w := compile(t, c.workflow)
		file, err := read(w, "scenarios: [{"+c.scenario+"}]")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		for _, u := range file.Scenarios[0].Check(runScenario(t, w, file.Scenarios[0])) {
			fmt.Fprintf(&got, "%s: %s / %s\n", u.What, u.Want, u.Got)
		}
		if !strings.Contains(got.String(), c.want) || c.want == "" && got.Len() > 0 {
			t.Errorf("%s\n%s\nwant %q, got %q", c.workflow, c.scenario, c.want, &got)
		}
	}
}

func TestWrongFilesAreRefusedWithTheirPlace(t *testing.T) {
	w := compile(t, "{params: {region: a}, tasks: {load: {type: echo}, pick: {type: noop}}}")
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for text, want := range map[string]string{
		"":                                     "t.yaml:1:1: the file needs scenarios",
		"scenario: []":                         `t.yaml:1:1: unknown key "scenario"; did you mean "scenarios"?`,
		"scenarios:\n- tasks:\n    laod: skip": `t.yaml:3:5: w has no task "laod"; did you mean "load"?`,
		"scenarios: [{expect: {tasks: {load: sucess}}}]":           `did you mean "success"?`,
		"scenarios: [{tasks: {pick: skip}}]":                       "pick is a noop task",
		"scenarios: [{tasks: {'load[0]': skip}}]":                  "load has no for_each",
		"scenarios: [{tasks: {load: {ready_after: 1h}}}]":          "ready_after is for sensors",
		"scenarios: [{tasks: {load: {error: x, skip: true}}}]":     "give only one of",
		"scenarios: [{tasks: {load: {takes: soon}}}]":              "t.yaml:1:36:",
		"scenarios: [{params: {regoin: b}}]":                       `did you mean "region"?`,
		"scenarios: [{date: 01/02/2027}]":                          "is not a date",
		"scenarios: [{name: a, name: b}]":                          "given twice",
		"scenarios: [{expect: {tasks: {load: {fields: {x: 1}}}}}]": `unknown field "x"`,
		"scenarios: &a [*a]":                                       "is inside the value that it stands for",
		"scenarios:\n\t- name: a":                                  "not tabs",
		"```yaml\nscenarios: []":                                   "Markdown fence",
		"workflow:\u00a0a\nscenarios: []":                          "no-break space",
		"scenarios: [{name: caf\xe9}]":                             "UTF-8",
		"scenarios: [":                                             "not YAML",
		bomb:                                                       "over the limit",
	} {
		if _, err := read(w, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", text, want, err)
		}
	}
}

// Equal items go through a pool in waves, however many retries each takes.
func TestTheTimeTakenFollowsFromSlotsAndRetries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		items := 1 + random.IntN(30)
		slots := 1 + random.IntN(5)
		failures := random.IntN(3)
		takes := time.Duration(1+random.IntN(600)) * time.Second
		w := compile(t, fmt.Sprintf(`{pools: {p: %d}, tasks: {
			a: {type: shell, command: x, pool: p, for_each: "{{ range(%d) | list }}"},
			b: {type: shell, command: x, needs: [a], retries: 2, retry_delay: 1m}}}`, slots, items))
		attempts := []Attempt{{Error: "no"}, {Error: "no"}, {}}[2-failures:]
		outcome := runScenario(t, w, &Scenario{Tasks: map[string][]Attempt{"a": {{Takes: takes}}, "b": attempts}})
		want := time.Duration((items+slots-1)/slots)*takes + time.Duration(failures)*time.Minute
		if outcome.State != record.Success || outcome.Took != want || outcome.Tasks["b"].Attempts != failures+1 {
			t.Fatalf("%d items, %d slots, %d failures: want success after %s, got %s after %s", items, slots, failures, want, outcome.State, outcome.Took)
		}
	}
}

func FuzzScenarioFile(f *testing.F) {
	w, err := workflow.LoadFile("testdata/waits.yaml")
	if err != nil {
		f.Fatal(err)
	}
	seed, err := os.ReadFile("testdata/waits.test.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(seed))
	f.Add("scenarios: [{tasks: {copy: [fail, {output: [1]}]}, expect: {alerts: retry}}]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := read(w, text)
		if err != nil {
			var problems workflow.Problems
			if !errors.As(err, &problems) || len(problems) == 0 || problems[0].Line < 1 {
				t.Fatalf("an error with no place: %v", err)
			}
			return
		}
		for _, scenario := range file.Scenarios {
			outcome := runScenario(t, w, scenario)
			scenario.Check(outcome)
			if outcome.Stuck != "" {
				t.Fatalf("a run with a time-out did not end: %s", outcome.Stuck)
			}
		}
	})
}

func BenchmarkSixHourSensor(b *testing.B) {
	w := compile(b, "tasks: {a: {type: file.sensor, path: x, poke_interval: 1m}}")
	for b.Loop() {
		runScenario(b, w, &Scenario{Tasks: map[string][]Attempt{"a": {{Never: true}}}})
	}
}

func BenchmarkItems(b *testing.B) {
	for _, items := range []int{1000, 100_000} {
		w := compile(b, fmt.Sprintf(`{pools: {p: 8}, tasks: {a: {type: echo, value: "{{ item }}", pool: p, for_each: "{{ range(%d) | list }}"}}}`, items))
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			for b.Loop() {
				runScenario(b, w, &Scenario{Tasks: map[string][]Attempt{"a": {{Takes: time.Second}}}})
			}
		})
	}
}

func TestItemsThatReadOneListCostNoMoreForItsLength(t *testing.T) {
	allocated := func(items int) uint64 {
		w := compile(t, fmt.Sprintf(`tasks:
  list: {type: echo, value: "{{ range(%d) }}"}
  each: {type: echo, for_each: "{{ tasks.list.output }}", value: "{{ tasks.list.output[-1 - index] }}"}`, items))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		outcome := runScenario(t, w, &Scenario{})
		runtime.ReadMemStats(&after)
		if outcome.Tasks["each[1]"].Output != int64(items-2) {
			t.Errorf("the second item is %+v", outcome.Tasks["each[1]"])
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(1000), allocated(4000); large > 6*small {
		t.Errorf("four times the items allocate %d bytes, up from %d", large, small)
	}
}
