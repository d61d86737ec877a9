package workflow_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/schedule"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

const pipeline = `
params: {genre: Drama}
macros:
  total(): "{{ tasks.count.output.rows[0].n }}"
tasks:
  report: {type: echo, value: "{{ total() }} on {{ ds }}, after {{ tasks['top'].state }}"}
  load: {type: csv.load, connection: local, source: movies.csv}
  top:
    type: sql.transform
    inputs: {movies: "{{ tasks.load.output }}"}
    sql: SELECT * FROM {{ movies }} WHERE genre = {{ params.genre }}
  count: {type: sql, needs: [load], sql: "SELECT count(*) AS n FROM {{ tasks.load.output }}"}
  each:
    type: shell
    for_each: "{{ tasks.count.output.rows }}"
    command: echo {{ index }} {{ item.n }} {{ var.value.site }} {{ conn.mail.host }}
  chosen: {type: echo, needs: [report, each], value: "{{ tasks[params.genre].output }}"}
`

func TestDependenciesFollowFromTemplates(t *testing.T) {
	w := mustParse(t, pipeline)
	type list = []string
	for name, want := range map[string]struct {
		needs      list
		uses       workflow.Uses
		outputUsed bool
	}{
		"report": {list{"count", "top"}, workflow.Uses{Tasks: list{"count", "top"}, Outputs: list{"count"}, Macros: true}, true},
		"load":   {nil, workflow.Uses{Connections: list{"local"}}, true},
		"top":    {list{"load"}, workflow.Uses{Tasks: list{"load"}, Outputs: list{"load"}, Params: true, Connections: list{"local"}}, false},
		"count":  {list{"load"}, workflow.Uses{Tasks: list{"load"}, Outputs: list{"load"}, Connections: list{"local"}}, true},
		"each":   {list{"count"}, workflow.Uses{Variables: true, Connections: list{"mail"}}, true},
		"chosen": {list{"report", "each"}, workflow.Uses{Tasks: list{"report", "each"}, Outputs: list{"report", "each"}, Params: true}, false},
	} {
		t.Run(name, func(t *testing.T) {
			wantEqual(t, want.needs, w.Task(name).Needs)
			wantEqual(t, want.uses, w.Task(name).Uses)
			wantEqual(t, want.outputUsed, w.Task(name).OutputUsed)
		})
	}
	wantEqual(t, workflow.Uses{Tasks: list{"count"}, Outputs: list{"count"}}, w.Task("each").ForEach.Uses)
	wantEqual(t, list{"report", "load", "top", "count", "each", "chosen", workflow.CleanupName}, names(w.Tasks))
	wantEqual(t, list{"top", "count", workflow.CleanupName}, names(w.Task("load").Downstream))
}

func TestAMacroBringsItsDependenciesHoweverItIsCalled(t *testing.T) {
	for call, want := range map[string][]string{
		"outer()": {"a"}, "macros.inner()": {"a"}, "macros . inner ()": {"a"}, "macros['inner']()": {"a"},
		"macros.ds_add(ds, 1)": nil,
	} {
		w := mustParse(t, `
macros: {inner(): "{{ tasks.a.output }}", outer(): "{{ inner() }}"}
tasks: {a: {type: echo}, b: {type: echo, value: "{{ `+call+` }}"}}`)
		if got := w.Task("b").Needs; !slices.Equal(got, want) {
			t.Errorf("%s needs %q", call, got)
		}
	}
}

func TestNamesThatMayBeMissingAreAllowed(t *testing.T) {
	w := mustParse(t, `tasks: {a: {type: echo, value: "{{ params.x | default(1) }}{% if y is defined %}{% endif %}{% for z in [1] %}{{ z }}{% endfor %}"}}`)
	wantEqual(t, workflow.Uses{Params: true}, w.Task("a").Uses)
}

func TestCleanupKnowsWhereTemporaryTablesAre(t *testing.T) {
	w := mustParse(t, `
defaults: {type: sql.transform, sql: SELECT 1}
tasks:
  a: {connection: 'o"né'}
  b: {connection: 'o"né'}
  kept: {connection: two, table: kept}
  mapped: {connection: "{{ item }}", for_each: [three, three]}
  skipped: {connection: "{{ ds }}"}`)
	cleanup := w.Task(workflow.CleanupName)
	wantEqual(t, []string{"a", "b", "kept", "mapped", "skipped"}, cleanup.Needs)
	wantEqual(t, []string{"*", `o"né`}, cleanup.Uses.Connections)

	outputs := fromJSON(t, `{"mapped": {"output": [{"connection": "three"}, null, {"connection": "three"}]}, "skipped": {"output": null}}`)
	fields, err := template.RenderTree(fromJSON(t, string(cleanup.Fields)), &template.Context{Tasks: outputs})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, `{"connections":["three","o\"né"]}`, toJSON(t, fields))

	if mustParse(t, "tasks: {kept: {type: sql.transform, connection: c, sql: SELECT 1, table: t}}").Task(workflow.CleanupName) != nil {
		t.Error("a workflow without temporary tables has a clean-up task")
	}
}

func TestDefaultsApplyWhereTheyFit(t *testing.T) {
	w := mustParse(t, `
defaults: {type: sql, connection: warehouse, retries: 2, retry_delay: 30s, timeout: 1h}
tasks:
  plain: {sql: SELECT 1}
  own: {sql: SELECT 1, connection: local, retries: 0, retry_delay: 0, timeout: null}
  other: {type: echo, value: 1}`)
	own := workflow.Options{TriggerRule: workflow.AllSuccess, MaxRetryDelay: tasks.Duration(24 * time.Hour), MaxParallel: 1024, PoolSlots: 1}
	inherited := own
	inherited.Retries = 2
	inherited.RetryDelay = tasks.Duration(30 * time.Second)
	inherited.Timeout = tasks.Duration(time.Hour)
	wantEqual(t, workflow.Settings{ID: "w", Timezone: "UTC", Catchup: "none", Style: "trigger", MaxActiveRuns: 16}, w.Settings)
	wantEqual(t, inherited, w.Task("plain").Options)
	wantEqual(t, inherited, w.Task("other").Options)
	wantEqual(t, own, w.Task("own").Options)
	wantEqual(t, `{"connection":"warehouse","sql":"SELECT 1"}`, string(w.Task("plain").Fields))
	wantEqual(t, `{"connection":"local","sql":"SELECT 1"}`, string(w.Task("own").Fields))
	wantEqual(t, `{"value":1}`, string(w.Task("other").Fields))
}

func TestScalarsKeepWhatWasWritten(t *testing.T) {
	w := mustParse(t, `%YAML 1.2
---
tasks:
  values: {type: echo, value: [007, 1_000, 0x10, 1:30, no, 2026-12-01, "5", !!str 5, -5, 1.5, True, ~, <<]}
  base: &base {type: shell, command: true, env: {VERSION: 1.10}}
  merged: {<<: *base, command: 007}
---
`)
	wantEqual(t, `{"value":["007","1_000","0x10","1:30","no","2026-12-01","5","5",-5,1.5,true,null,"<<"]}`, string(w.Task("values").Fields))
	wantEqual(t, `{"command":"true","env":{"VERSION":"1.10"}}`, string(w.Task("base").Fields))
	wantEqual(t, `{"command":"007","env":{"VERSION":"1.10"}}`, string(w.Task("merged").Fields))
}

const smallJSON = "{\n\t\"tasks\":\t{\n\t\t\"a\": {\"type\": \"shell\", \"command\": \"echo \\/\\ud83d\\ude00\\n\"}\n\t}\n}\n"

func TestFilesFromAnyEditorLoadAlike(t *testing.T) {
	for format, text := range map[string]string{"JSON": smallJSON, "YAML": "tasks:\n  a:\n    type: shell\n    command: |\n      echo /😀\n"} {
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		for name, saved := range map[string]string{"plain": text, "CRLF": windows, "BOM and CRLF": "\uFEFF" + windows, "UTF-16": utf16} {
			t.Run(format+" "+name, func(t *testing.T) {
				wantEqual(t, `{"command":"echo /😀\n"}`, string(mustParse(t, saved).Task("a").Fields))
			})
		}
	}
}

func TestAnyTextSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.String().Draw(t, "key")
		want := map[string]string{key: strings.ReplaceAll(rapid.String().Draw(t, "text"), "{", "")}
		value, _ := json.MarshalIndent(want, "", "\t")
		w, err := parse(`{"tasks": {"a": {"type": "echo", "value": ` + string(value) + `}}}`)
		if err != nil {
			t.Fatal(err)
		}
		var got struct{ Value map[string]string }
		if err := json.Unmarshal(w.Task("a").Fields, &got); err != nil || !cmp.Equal(want, got.Value) {
			t.Fatalf("got %q, %v", got.Value, err)
		}
	})
}

func TestAGraphIsRefusedJustWhenItHasACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 6
		var reaches [size][size]bool
		lines := make([]string, size)
		for i := range size {
			needs := rapid.SliceOfN(rapid.IntRange(0, 3*size), 0, 2).Draw(t, "needs")
			needs = slices.DeleteFunc(needs, func(j int) bool { return j >= size })
			for _, j := range needs {
				reaches[i][j] = true
			}
			list, _ := json.Marshal(needs)
			lines[i] = fmt.Sprintf("  %d: {type: echo, needs: %s}\n", i, list)
		}
		cyclic := false
		for via := range size {
			for i := range size {
				for j := range size {
					reaches[i][j] = reaches[i][j] || reaches[i][via] && reaches[via][j]
				}
				cyclic = cyclic || reaches[i][i]
			}
		}
		if _, err := parse("tasks:\n" + strings.Join(lines, "")); (err != nil) != cyclic || cyclic && !strings.Contains(err.Error(), "cycle") {
			t.Fatalf("cyclic: %t; got %v", cyclic, err)
		}
	})
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "0.25": 250 * time.Millisecond, "20ms": 20 * time.Millisecond,
		"5m": 5 * time.Minute, "1h 30m": 90 * time.Minute, "1.5 d": 36 * time.Hour, "1w": 168 * time.Hour,
	} {
		if got, err := schedule.ParseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "-1s", "1h30", "5 minutes", "s", "1e3", "40000d", strings.Repeat("9", 400)} {
		if got, err := schedule.ParseDuration(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestAStoredWorkflowOfALaterVersionIsRefused(t *testing.T) {
	_, err := workflow.Decode([]byte(`{"id": "w", "tasks": [{"name": "a", "type": "teleport"}]}`))
	if !strings.Contains(fmt.Sprint(err), `type "teleport"`) {
		t.Errorf("got %v", err)
	}
}

func TestPullingFromFurtherBackAddsNoEdge(t *testing.T) {
	w := mustParse(t, `tasks:
  last: {type: echo, needs: middle, value: "{{ ti.xcom_pull('first') }} {{ ti.xcom_pull('aside') }}"}
  middle: {type: noop, needs: first}
  first: {type: echo}
  aside: {type: echo}
`)
	wantEqual(t, []string{"middle", "aside"}, w.Task("last").Needs)
	wantEqual(t, []string{"first", "aside"}, w.Task("last").Uses.Outputs)
}

func TestAPullFromFurtherBackAddsNoNeedInAnyOrderOfTasks(t *testing.T) {
	const first, second = "  a: {type: echo}\n", "  b: {type: echo, value: '{{ tasks.a.output }}'}\n"
	const third = "  c: {type: echo, value: \"{{ ti.xcom_pull('a') }} {{ tasks.b.state }}\"}\n"
	for _, text := range []string{first + second + third, third + second + first} {
		w, err := parse("tasks:\n" + text)
		if err != nil {
			t.Fatal(err)
		}
		if needs := w.Task("c").Needs; !slices.Equal(needs, []string{"b"}) {
			t.Errorf("c needs %v in\n%s", needs, text)
		}
	}
}
