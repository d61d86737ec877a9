package workflow_test

import (
	"fmt"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestATaskMayUseEachConnectionThatItNames(t *testing.T) {
	const copyCube = "type: tm1.copy, data_mdx: x, target_cube_name: c, clear_target: false"
	const step = "method: map_and_join, joined_columns: a, mapping_sql_query: x"
	for task, want := range map[string]string{
		"type: sql.load, connection: a, source: {connection: b, table: t}":             "a, uses [a b], sources [b]",
		"type: sql.load, connection: a, source: [{connection: b}]":                     "a, uses [a], sources []",
		"type: sql.load, connection: a, source: '{{ params.p }}'":                      "a, uses [* a], sources []",
		"type: sql, connection: a, sql: x, inputs: {t: {connection: b, table: t}}":     "a, uses [a b], sources [b]",
		"type: python, file: /a.py, connections: [b, '{{ params.p }}']":                ", uses [* b], sources [b]",
		copyCube + ", target_tm1_connection: b":                                        "tm1_default, uses [b tm1_default], sources [b]",
		copyCube + ", tm1_service: a, mapping_steps: [{" + step + ", sql_engine: b}]":  "a, uses [a b], sources [b]",
		copyCube + ", shared_mapping: {mapping_mdx: x, tm1_service: '{{ params.p }}'}": "tm1_default, uses [* tm1_default], sources []",
	} {
		w, err := workflow.Parse(workflow.File{ID: "w", Text: []byte("params: {p: x}\ntasks: {t: {" + task + "}}")})
		if err != nil {
			t.Errorf("%s: %v", task, err)
			continue
		}
		loaded := w.Task("t")
		if got := fmt.Sprintf("%s, uses %v, sources %v", loaded.Connection, loaded.Uses.Connections, loaded.Sources); got != want {
			t.Errorf("%s: got %s, want %s", task, got, want)
		}
	}
}

func TestATaskMayUseTheConnectionsOfTheFilesThatItIsGiven(t *testing.T) {
	const before = `
on: {files: {connection: drop, path: in/}, existing: run}
tasks:
  wait: {type: file.sensor, path: {connection: vendor, path: out/*.csv}}
  other: {type: file.sensor, path: {connection: bank, path: out/*.csv}}
  pick: {type: echo, value: "{{ tasks.wait.output.files[:1] }}"}
  t: `
	const load = "type: csv.load, connection: db, needs: other, "
	const step = "method: cartesian, joined_columns: a, mapping_csv_file_path: {connection: b, path: m.csv}"
	for task, want := range map[string]string{
		load + "source: [a.csv, {connection: b, path: b.csv}]":                                                   "[b db], sources [b]",
		load + "source: '{{ tasks.wait.output }}'":                                                               "[db vendor], sources [vendor]",
		load + "source: '{{ tasks.pick.output }}'":                                                               "[db vendor], sources [vendor]",
		load + "source: '{{ item }}', for_each: '{{ tasks.wait.output.files }}'":                                 "[db vendor], sources [vendor]",
		load + "source: 'in/{{ tasks.wait.output.name }}'":                                                       "[db], sources []",
		load + "source: '{{ event.data.file }}', table: '{{ tasks.wait.output }}'":                               "[db drop], sources [drop]",
		"type: csv.fetch, urls: {connection: b, path: b.csv}":                                                    "[b], sources [b]",
		"type: email, to: a@b.test, subject: s, files: '{{ tasks.wait.output }}'":                                "[smtp_default vendor], sources [vendor]",
		"type: tm1.copy, data_mdx: x, target_cube_name: c, clear_target: false, mapping_steps: [{" + step + "}]": "[b tm1_default], sources [b]",
	} {
		loaded := mustParse(t, before+"{"+task+"}").Task("t")
		if got := fmt.Sprintf("%v, sources %v", loaded.Uses.Connections, loaded.Sources); got != want {
			t.Errorf("%s: got %s, want %s", task, got, want)
		}
	}
	wantRefusal(t, before+"{"+load+"source: {connection: b, pth: '{{ ds }}'}}", `unknown key "pth"`)
}
