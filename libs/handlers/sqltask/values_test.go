package sqltask_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

func hostileText(random *rand.Rand) string {
	pieces := []string{
		"'", "''", `"`, `\`, `\'`, ";", "--", "/*", "*/", "$$", "$t$", "$1", ":v", "\n", "\r", "\t", " ", "%", "%s",
		"{{ 1 }}", "{", "}", ",", "é", "😀", "NULL", "E'", "); DROP TABLE seen; --", `\x27`, "a",
	}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestHostileValuesComeBackUnchanged(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE seen (v text); CREATE EXTENSION tablefunc")
	places := []string{
		"INSERT INTO seen VALUES (@)",
		"INSERT INTO seen VALUES (:v)",
		"INSERT INTO seen VALUES ('@')",
		"INSERT INTO seen VALUES (E'@')",
		"INSERT INTO seen VALUES (substr(E'\\\\@', 2))",
		"INSERT INTO seen VALUES (E''\n'@')",
		"INSERT INTO seen VALUES ($$@$$), ($t$@$t$)",
		"INSERT INTO seen /* @ */ VALUES -- @\n (@)",
		"INSERT INTO seen SELECT @ WHERE @ IS NOT NULL",
		"INSERT INTO seen SELECT unnest({{ [params.v] }})",
		"INSERT INTO seen SELECT @ WHERE @ IN {{ [params.v, 'x'] }} AND @ = ANY({{ [params.v] }})",
		"INSERT INTO seen SELECT {{ {'k': params.v} }}::jsonb ->> 'k' UNION ALL SELECT '{{ [params.v] }}'::json ->> 0",
		`INSERT INTO seen SELECT substr(json_object_keys(to_json(q)), 2) FROM (SELECT 1 AS "x{{ params.v[:12] }}") q WHERE {{ params.v | length <= 12 }}`,
		"SET app.v = @; INSERT INTO seen VALUES (current_setting('app.v'))",
		"CREATE TEMP TABLE d (v text DEFAULT @, w text DEFAULT '@'); INSERT INTO d DEFAULT VALUES; INSERT INTO seen SELECT unnest(ARRAY[v, w]) FROM d",
		"DO $$ BEGIN INSERT INTO seen VALUES (@), ('@'), (E'@'), ($t$@$t$), (:v); /* @ */ END $$",
		"DO 'BEGIN INSERT INTO seen VALUES (@), (''@''); END'",
		"DO $$ BEGIN EXECUTE 'INSERT INTO seen VALUES (@), (''@'')'; EXECUTE format('INSERT INTO seen VALUES (%L)', @); END $$",
		"DO $$ BEGIN EXECUTE 'INSERT INTO seen SELECT ''@'' WHERE ' || 'true'; END $$",
		"INSERT INTO seen SELECT v FROM crosstab($$ SELECT 1, 1, '@'::text $$) AS (n int, v text)",
		"CREATE FUNCTION pg_temp.f() RETURNS text AS $f$ SELECT '@' $f$ LANGUAGE sql; INSERT INTO seen VALUES (pg_temp.f())",
	}
	sql := strings.ReplaceAll(strings.Join(places, ";\n"), "@", "{{ params.v }}") +
		"; WITH gone AS (DELETE FROM seen RETURNING v) SELECT v, count(*) FROM gone GROUP BY v"
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		value := hostileText(random)
		k := newTask(t, db, "sql").withParams(map[string]any{"v": value})
		rows := decode[[]struct {
			V     *string
			Count int
		}](t, k.rows(fields{"sql": sql, "params": fields{"v": "{{ params.v }}"}}))
		if len(rows) != 1 || rows[0].V == nil || *rows[0].V != value || rows[0].Count < 30 {
			got, _ := json.Marshal(rows)
			t.Fatalf("%q came back as %s", value, got)
		}
	}
}

func TestAValueMeansWhatItWouldWrittenOut(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT n, n::text AS s, DATE '2026-01-01' + n AS d FROM generate_series(1, 3) n")
	count := func(condition string) string { return "(SELECT count(*) FROM t WHERE " + condition + ")" }
	for expression, value := range map[string]string{
		"5 -{{ -1 }}":                                      "6",
		"{{ -1 }}::text":                                   `"-1"`,
		"7 / {{ 2 }}":                                      "3",
		"round(7 / {{ 2.0 }}, 1)":                          "3.5",
		"{{ 9223372036854775807 }}":                        "9223372036854775807",
		"{{ params.exact }}":                               "12345678901234567890.10",
		"substr('abc', {{ 2 }})":                           `"bc"`,
		"{{ '007' }}":                                      `"007"`,
		"{{ '' }}":                                         `""`,
		"{{ none }} IS NULL":                               "true",
		"NOT {{ true }}":                                   "false",
		"DATE {{ ds }} + {{ 1 }}":                          `"2026-01-03"`,
		"'{{ ds }} 10:00:00'::timestamp":                   `"2026-01-02T10:00:00"`,
		"{{ logical_date }} AT TIME ZONE 'UTC'":            `"2026-01-02T00:00:00"`,
		"{{ logical_date.date() }} + 1":                    `"2026-01-03"`,
		"INTERVAL {{ '2 days' }}":                          `"2 days"`,
		"INTERVAL '{{ 2 }} days'":                          `"2 days"`,
		"{{ [1, none, 3] }}":                               "[1,null,3]",
		"ARRAY[{{ ['a', 'b'] }}]":                          `["a","b"]`,
		"{{ [1, 'a'] }}::jsonb -> 1":                       `"a"`,
		"{{ ['2026-01-02'] }}::date[]":                     `["2026-01-02"]`,
		"{{ '1 + 1' | raw }}":                              "2",
		count("d = {{ ds }}"):                              "1",
		count("n IN {{ [1, 2] }}"):                         "2",
		count("s NOT IN ({{ ['1'] }})"):                    "2",
		count("d IN {{ [ds] }} AND d = ANY({{ [ds] }})"):   "1",
		count("(n, s) IN {{ [[1, '1'], [2, 'x']] }}"):      "1",
		count("n IN {{ [] }}"):                             "0",
		count("d IN ({{ [] }}) OR n = 1"):                  "1",
		count("s NOT IN {{ [] }} AND NOT n IN {{ [] }}"):   "3",
		count("(n, s) NOT IN {{ [] }}"):                    "3",
		count("n IN {{ range(70000) | list }}"):            "3",
		count("{{ 't.n' | identifier }} > 1"):              "2",
		"(SELECT n % {{ 1 }} FROM t GROUP BY n % {{ 1 }})": "0",
	} {
		k := newTask(t, db, "sql")
		k.Params = `{"exact": 12345678901234567890.10}`
		// A view takes no parameters, so the second statement has the values written out.
		for _, sql := range []string{"SELECT " + expression + " AS v;", "CREATE TEMP VIEW w AS SELECT " + expression + " AS v; TABLE w"} {
			if output, err := k.try(fields{"sql": sql}); err != nil || !strings.Contains(output, `[{"v":`+value+`}]`) {
				t.Errorf("%s: got %s, %v; want %s", sql, output, err, value)
			}
		}
	}
}

func TestValuesReachTheServerBound(t *testing.T) {
	t.Parallel()
	got := newTask(t, sqltest.New(t), "sql").rows(fields{"sql": "SELECT current_query() q WHERE {{ 'a' }} = :a", "params": fields{"a": "a"}})
	want(t, got, `[{"q":"SELECT current_query() q WHERE $1 = $2"}]`)
}

func TestOnlyTablesAndIdentifiersBecomeNames(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `CREATE TABLE sales_2026 AS SELECT 1 AS "Mass (g)", 2 AS "studyName", 3 AS "x""; --"`)
	k := newTask(t, db, "sql").withParams(map[string]any{"columns": []string{"Mass (g)", "studyName", `x"; --`}})
	got := k.rows(fields{"sql": `SELECT {% for c in params.columns %}{{ c | identifier }} + {% endfor %}0 AS n FROM Sales_{{ '2026' | identifier }}`})
	want(t, got, `[{"n":6}]`)

	input := fields{"in": fields{"connection": "db", "table": "public.Sales_2026"}}
	got = k.rows(fields{"sql": `SELECT count(*) AS n FROM {{ inputs['in'] }} WHERE tableoid = '{{ inputs['in'] }}'::regclass`, "inputs": input})
	want(t, got, `[{"n":1}]`)

	_ = k.fails(fields{"sql": "SELECT * FROM {{ 'sales_2026' }}"}, "line 1, column ", "| identifier")
	_ = k.fails(fields{"sql": "SELECT * FROM {{ {'connection': 'db', 'table': 'sales_2026'} }}"}, "syntax error")
	_ = k.fails(fields{"sql": "TABLE {{ far }}", "inputs": fields{"far": fields{"connection": "other", "table": "sales_2026"}}}, `no connection "other"`)
}

func TestValuesAreRefusedOnceTheServerReadsStringsOtherwise(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t), "sql")
	_ = k.fails(fields{"sql": "SET standard_conforming_strings = off; SELECT '{{ ds }}'"}, "standard_conforming_strings")
	_ = k.fails(fields{"sql": "SET client_encoding = 'SJIS'; SELECT '{{ ds }}'"}, "client_encoding")
}
