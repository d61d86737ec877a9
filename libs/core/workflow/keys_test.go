package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestWhatStartsAndSteersARunIsCheckedOnLoad(t *testing.T) {
	const task = "\ntasks: {a: {type: noop}}"
	for text, want := range map[string]string{
		"schedule: */5 * * * *" + task:                               "needs quotes around it",
		"schedule: 0 0 30 2 *" + task:                                "1:11: schedule: ",
		"schedule: '@daily'\nparams: {a: {type: string}}" + task:     "param a needs a default",
		"start_date: 01/02/2026" + task:                              "start_date: ",
		"on: sluice.run.succeded.v1" + task:                          `did you mean "sluice.run.succeeded.v1"`,
		"on: {event: x, where: tasks.a.state}" + task:                "tasks cannot be read outside a task",
		"on: {event: x, params: {dya: 1}}\nparams: {day: 0}" + task:  `did you mean "day"`,
		"notify: {failure: {emial: a@b}}" + task:                     `did you mean "email"`,
		"notify: {late: {email: a@b}}" + task:                        "set late_after",
		"tasks: {a: {type: wait, for: 1m, event: x}}":                "not both",
		"tasks: {a: {type: branch, choose: b, for_each: [1]}}":       "cannot have for_each",
		"tasks: {a: {type: echo, if: parms.x}}":                      `did you mean "params"`,
		"tasks: {a: {type: echo, pool_slots: 2}}":                    "needs a pool",
		"tasks: {a: {type: echo, queue: a.b}}":                       "cannot be a queue's name",
		"tasks: {a: {type: file.sensor, path: x, mode: '{{ ds }}'}}": "mode cannot be a template",
	} {
		if _, err := workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngives %v", text, err)
		}
	}
}

func TestADatabasesDefaultsLeaveOtherTasksAlone(t *testing.T) {
	w := mustParse(t, `
defaults: {connection: warehouse, pool: p}
tasks:
  query: {type: sql, sql: SELECT 1}
  mail: {type: email, to: a@example.com, subject: A subject alone will do}
  call: {type: http, url: "https://example.com"}
  child: {type: workflow, workflow: other}`)
	wantEqual(t, []string{"smtp_default", "warehouse"}, w.Task("mail").Uses.Connections)
	wantEqual(t, []string{"warehouse", "", "p", ""},
		[]string{w.Task("query").Connection, w.Task("call").Connection, w.Task("mail").Pool, w.Task("child").Pool})
}

func TestOneTaskDoesNotChangeAnothersConnection(t *testing.T) {
	for _, task := range []string{
		"{type: http, url: /echo}", "{type: http.sensor, url: /echo}", "{type: csv.fetch, urls: /a.csv}", "{type: email, to: a@example.com, subject: s}",
	} {
		alone := "defaults: {connection: api}\ntasks:\n  first: " + task
		want := mustParse(t, alone).Task("first")
		got := mustParse(t, alone+"\n  other: {type: sql, connection: local, sql: SELECT 1}").Task("first")
		wantEqual(t, string(want.Fields), string(got.Fields))
		wantEqual(t, "api", got.Connection)
	}
}

func TestChecksAndRejectsAreCheckedOnLoad(t *testing.T) {
	for keys, want := range map[string]string{
		"checks: [{uniqe: a}]":                                      `1:93: unknown key "uniqe"; did you mean "unique"?`,
		"checks: [{rows: {atleast: '{{ ds }}'}}]":                   `did you mean "at_least"`,
		"checks: [{rows: {at_least: many}}]":                        "at_least: expected a whole number",
		"checks: [{rows: 5}]":                                       "rows must be a mapping",
		"checks: [{severity: warn}]":                                "a check needs one of rows, unique",
		"checks: [{unique: a, not_null: a}]":                        "unique and not_null are two checks",
		"checks: [{every: 'a > {{ dss }}'}]":                        `unknown name "dss"`,
		"checks: [{unique: a, severity: warning}]":                  "is not one of error, warn",
		"checks: [{references: {table: p}}]":                        "references: it needs columns",
		"checks: '{{ params.checks }}'":                             "checks must be a mapping",
		"rejects: {at_most: 1%}":                                    "rejects: it needs table",
		"rejects: {table: r, at_most: 0.01}":                        "a percentage such as 0.5%",
		"rejects: {table: r, at_most: 101%}":                        "a percentage such as 0.5%",
		"}, b: {type: echo, value: '{{ tasks.a.output.rejected }}'": `output "rejected"`,
	} {
		text := "tasks: {a: {type: sql.load, source: [], connection: c, table: t, if_exists: fail, " + keys + "}}"
		if _, err := workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngives %v", keys, err)
		}
	}
}

func TestASyncIsCheckedOnLoad(t *testing.T) {
	for keys, want := range map[string]string{
		"source: {connection: erp, table: a}":                                     "needs table",
		"source: {connection: erp}, table: t":                                     "it needs table, tables or sql",
		"source: {connection: erp, tables: [a.*]}, table: t":                      "for tables, give schema",
		"source: {connection: erp, table: a}, table: t, schema: raw":              "write one table's as schema.table",
		"source: {connection: erp, tables: [a.*]}, for_each: [1]":                 "makes an item of each table",
		"source: {connection: erp, sql: SELECT 1, where: x}, table: t":            "give sql or where, not both",
		"source: {connection: erp, table: a, except: b}, table: t":                "except goes with tables",
		"source: {connection: erp, table: a}, table: t, overlap: 1h":              "overlap needs a watermark",
		"source: {connection: erp, table: '{{ item }}'}, for_each: [a], table: t": "<nil>",
	} {
		text := "tasks: {a: {type: sql.sync, connection: c, " + keys + "}}"
		if _, err := workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngives %v", keys, err)
		}
	}
}
