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
