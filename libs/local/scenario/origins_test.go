package scenario

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

const refusal = "comes from a param or an event"

// refuses reports whether a run that is given value, as the param p and in its event, is refused for it.
func refuses(t *testing.T, value any, tasks string) bool {
	t.Helper()
	given, _ := json.Marshal(value)
	w := compile(t, `
on: {event: x, params: {p: "{{ event.data }}", own: /srv/own.csv}}
params:
  p: {}
  own: ""
  unchanged: /srv/default.csv
macros: {"same(x)": "{{ x }}", "given()": "{{ params.p }}"}
defaults: {connection: local}
tasks:
  `+strings.ReplaceAll(tasks, "\n", "\n  "))
	child, err := workflow.Parse(workflow.File{Name: "child.yaml", ID: "child", Text: []byte(
		`{params: {file: ""}, tasks: {t: {type: csv.load, connection: local, source: "{{ params.file }}"}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	var results []string
	for name, output := range map[string]string{"echoes": string(given), "finds": `"/srv/found.csv"`, "sensor": `{"files": [{"name": "a", "uri": "file:///srv/a"}]}`} {
		if w.Task(name) != nil {
			results = append(results, name+": {output: "+output+"}")
		}
	}
	file, err := read(w, `scenarios: [{name: s, variables: {root: /srv/in, api: "https://api.example.test"}, event: {type: x, data: `+string(given)+`},
  events: [{type: later, after: 1m, data: /etc/passwd}], tasks: {`+strings.Join(results, ", ")+`}}]`)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := Run(t.Context(), w, []*workflow.Workflow{child}, file.Scenarios[0])
	if err != nil {
		t.Fatal(err)
	}
	unmet, _ := json.Marshal(file.Scenarios[0].Check(outcome))
	if len(file.Scenarios[0].Check(outcome)) > 0 && !strings.Contains(string(unmet), refusal) {
		t.Fatalf("%s: %s", tasks, unmet)
	}
	return strings.Contains(string(unmet), refusal)
}

func load(source string) string { return `t: {type: csv.load, source: "` + source + `"}` }

func TestATriggerChoosesNoFileAndNoHost(t *testing.T) {
	for _, value := range []string{"/etc/passwd", "file:///etc/passwd", "https://other.example.test/a", "s3://other/a"} {
		for _, tasks := range []string{
			load("{{ params.p }}"), load("{{ event.data }}"), load("{{ dag_run.conf['p'] }}"), load("{{ dag_run.conf.get('p', 'x') }}"),
			load("{{ params.p | trim | replace('x', 'x') }}"), load("{{ '%s' % params.p }}"), load("{{ '' ~ params.p }}"), load("{{ '' }}{{ params.p }}"),
			load("{{ same(params.p) }}"), load("{{ given() }}"), load("{{ macros.given() }}"), load("{{ [params.p] }}"), load("{{ {'uri': params.p} }}"),
			load("{{ params.values() | first }}"), load("{{ params['p' | lower] }}"), load("{{ none | default(params.p, true) }}"),
			load("{% set a = params %}{% set b = a.p %}{{ b }}"), load("{% set b %}{{ params.p }}{% endset %}{{ b | lower }}"),
			load("{% for a in [params.p] %}{{ a }}{% endfor %}"), load("{% set a = [] %}{% set b = a %}{% do b.append(params.p) %}{{ a[0] }}"),
			load("{% set n = namespace() %}{% macro m(x) %}{% set n.x = x %}{% endmacro %}{% do m(params.p) %}{{ n.x }}"),
			`t: {type: csv.load, for_each: ["{{ params.p }}"], source: "{{ item }}"}`,
			`t: {type: csv.load, for_each: "{{ [{'f': event.data}] }}", source: "{{ item.f }}"}`,
			`e: {type: echo, value: {f: "{{ params.p | lower }}"}}` + "\n" + `f: {type: echo, value: "{{ tasks.e.output.f }}"}` + "\n" + load("{{ ti.xcom_pull('f') }}"),
			`echoes: {type: shell, command: "echo {{ params.p }}"}` + "\n" + load("{{ tasks.echoes.output }}"),
			`echoes: {type: shell, command: "echo {{ params.p }}"}` + "\n" + `t: {type: workflow, workflow: child, params: {file: "{{ tasks.echoes.output }}"}}`,
			`w: {type: wait, event: later}` + "\n" + load("{{ tasks.w.output.data }}"),
			`t: {type: workflow, workflow: child, params: {file: "{{ params.p }}"}}`,
			`t: {type: csv.export, sql: SELECT 1, path: "{{ params.p }}"}`,
			`t: {type: file.sensor, path: "{{ params.p }}"}`,
			`t: {type: email, to: a@example.com, subject: s, connection: null, files: ["{{ params.p }}"]}`,
			`t: {type: python, file: /srv/a.py, python: "{{ params.p }}"}`,
			`t: {type: python, file: "{{ params.p }}"}`,
		} {
			if !refuses(t, value, tasks) {
				t.Errorf("%s takes %s", tasks, value)
			}
		}
	}
	for _, tasks := range []string{
		load("{{ '/' ~ params.p ~ '/passwd' }}"), load("{{ 's3://%s/a' | format(params.p) }}"), load("{{ 'file:///' + params.p }}"),
		load("{{ 'file:///srv/in/' ~ (params.p ~ '/%2e%2e') }}"), load("{{ 's3://own/a?endpoint=' ~ params.p }}"),
		`t: {type: http, url: "{{ var.value.api ~ params.p }}"}`, `t: {type: http, url: "{{ 'https://{}/a'.format(params.p) }}"}`,
		load("/{{ params.p }}/passwd"), load("file:///{{ params.p }}/passwd"), load("s3://{{ params.p }}/a"), load("s3://own/a?endpoint={{ params.p }}"),
		`t: {type: http, url: "https://{{ params.p }}/a"}`, `t: {type: http.sensor, url: "{{ var.value.api }}{{ params.p }}"}`,
		`t: {type: csv.fetch, urls: "{{ 'https://' ~ params.p }}"}`, `t: {type: python, file: /srv/a.py, python: "{{ params.p }}"}`,
	} {
		if !refuses(t, "word", tasks) {
			t.Errorf("%s takes a word", tasks)
		}
	}
}

func TestWhatTheAuthorOrATaskChoseStaysFree(t *testing.T) {
	for _, tasks := range []string{
		load("{{ params.p }}"), load("/srv/in/{{ params.p }}"), load("{{ var.value.root }}/{{ params.p }}"), load("s3://own/{{ params.p }}"),
		load("{{ ('/' ~ params.p) | raw }}"), load("{{ ['/' ~ params.p] | map('raw') | list }}"),
		load("{{ '/srv/in/' ~ params.p ~ '.csv' }}"), load("{{ var.value.root + '/' + params.p }}"), load("{{ 's3://own/%s' % params.p }}"),
		load("{{ '/srv/%s.csv' | format(params.p) }}"), `t: {type: http, url: "{{ 'https://own.example.test/{}'.format(params.p) }}"}`,
		`t: {type: http, url: "{{ var.value.api ~ '/a?q=' ~ params.p }}"}`,
		load("{{ params.own }}"), load("{{ params.unchanged }}"), load("{{ dag_run.conf.get('absent', '/srv/a') }}"),
		load("{{ '/srv/a' if params.p else '/srv/b' }}"), load("{{ {'a': '/srv/a'}[params.p] }}"),
		`t: {type: http, url: "{{ var.value.api }}/{{ params.p }}?q={{ event.data }}"}`,
		`t: {type: csv.load, for_each: [{f: /srv/a, g: "{{ params.p }}"}], source: "{{ item.f }}"}`,
		`t: {type: csv.load, for_each: ["/srv/in/{{ params.p }}"], source: "{{ item }}"}`,
		`e: {type: echo, value: {f: /srv/a, g: "{{ params.p }}"}}` + "\n" + load("{{ tasks.e.output.f }}"),
		`finds: {type: shell, command: "ls /srv/{{ params.p }}"}` + "\n" + load("{{ tasks.finds.output }}"),
		`finds: {type: shell, command: ls}` + "\n" + `t: {type: workflow, workflow: child, params: {file: "{{ tasks.finds.output }}"}}`,
		`sensor: {type: file.sensor, path: "/srv/{{ params.p }}"}` + "\n" +
			`t: {type: csv.load, for_each: "{{ tasks.sensor.output.files | selectattr('name', 'eq', params.p) }}", source: "{{ item }}"}`,
	} {
		if refuses(t, "a", tasks) {
			t.Errorf("%s is refused", tasks)
		}
	}
}

func TestAParamsDefaultAndEnumAreTheAuthors(t *testing.T) {
	for _, schema := range []string{"/srv/a", "{enum: [/srv/a, /srv/b]}", "{const: /srv/a}"} {
		w := compile(t, "params: {p: "+schema+"}\ntasks: {t: {type: csv.load, connection: local, source: '{{ params.p }}'}}")
		file, err := read(w, "scenarios: [{name: s, params: {p: /srv/a}}]")
		if err != nil {
			t.Fatal(err)
		}
		if unmet := file.Scenarios[0].Check(runScenario(t, w, file.Scenarios[0])); len(unmet) > 0 {
			t.Errorf("%s: %+v", schema, unmet)
		}
	}
}
