package sqltask_test

import (
	"fmt"
	"strings"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

func TestEachTypeHasItsJSON(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t), "sql")
	for expression, value := range map[string]string{
		"12.50::numeric(6,2)":                      "12.50",
		"12345678901234567890.000000000001":        "12345678901234567890.000000000001",
		"0.1::float8":                              "0.1",
		"1e300::float8":                            "1e+300",
		"'NaN'::numeric":                           `"NaN"`,
		"'-Infinity'::float8":                      `"-Infinity"`,
		"NULL::int":                                "null",
		"true":                                     "true",
		`E'<a>\n"é"'`:                              `"<a>\n\"é\""`,
		"'{1}'::text":                              `"{1}"`,
		"DATE '2026-03-04'":                        `"2026-03-04"`,
		"TIMESTAMP '2026-03-04 10:20:30.5'":        `"2026-03-04T10:20:30.5"`,
		"TIMESTAMPTZ '2026-03-04 10:20:30Z'":       `"2026-03-04T11:20:30+01:00"`,
		"'infinity'::timestamp":                    `"infinity"`,
		`'{"a": [1.10]}'::jsonb`:                   `{"a": [1.10]}`,
		"ARRAY[[1.50, NULL], [2, 3]]":              "[[1.50,null],[2,3]]",
		`ARRAY['a,"b', '', 'NULL']`:                `["a,\"b","","NULL"]`,
		"'{}'::int[]":                              "[]",
		`'\x00ff'::bytea`:                          `"\\x00ff"`,
		"'00000000000000000000000000000001'::uuid": `"00000000-0000-0000-0000-000000000001"`,
	} {
		got := k.run(fields{"pre_queries": "SET timezone = 'Europe/Budapest'", "sql": "SELECT " + expression + " AS v"})
		want(t, got, `{"columns":["v"],"rows":[{"v":`+value+`}],"row_count":1}`)
	}
}

func TestOutputIsOfTheLastStatement(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t, "CREATE TABLE t (n int)"), "sql")
	for _, c := range [][2]string{
		{"SELECT 1 id, 2 id, 3 id_2", `{"columns":["id","id_3","id_2"],"rows":[{"id":1,"id_3":2,"id_2":3}],"row_count":1}`},
		{"TABLE t", `{"columns":["n"],"rows":[],"row_count":0}`},
		{"SELECT 1; INSERT INTO t VALUES (1), (2);", `{"columns":[],"rows":[],"row_count":2}`},
		{"BEGIN; DELETE FROM t WHERE n = 2 RETURNING n; COMMIT;", `{"columns":["n"],"rows":[{"n":2}],"row_count":1}`},
	} {
		want(t, k.run(fields{"sql": c[0], "post_queries": "SELECT 'not this'"}), c[1])
	}
}

func TestLogShowsAPreviewAndNotices(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t), "sql")
	k.run(fields{"sql": `DO $$ BEGIN RAISE NOTICE 'hello'; END $$; VALUES (5, E'東京\n\x1b'), (120, NULL)`})
	want(t, k.Log(), `SQL> DO $$ BEGIN RAISE NOTICE 'hello'; END $$;`+"\n"+`SQL> VALUES (5, E'東京\n\x1b'), (120, NULL);`+"\n"+
		"NOTICE: «hello»\nROW> column1 | column2\nROW> --------+--------\nROW>       5 | 東京\nROW>     120 | NULL\n(2 rows)\n")
}

func TestRowsPastTheLimitAreLeftOutWhole(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t), "sql")
	got := k.run(fields{"sql": "SELECT n, repeat('x', 1000) AS s FROM generate_series(1, 20000) n"})
	want(t, got, `{"columns":["n","s"],"rows_omitted":true,"row_count":20000}`)
	if log := k.Log(); !strings.Contains(log, "the first 10 of 20000 rows") || !strings.Contains(log, "sql.transform") || len(log) > 2000 {
		t.Errorf("log: %.3000s", log)
	}
	room := record.MaxOutput - len(`{"columns":["s"],"rows":[{"s":""}],"row_count":1}`)
	if got := k.run(fields{"sql": fmt.Sprintf("SELECT repeat('x', %d) AS s", room)}); len(got) != record.MaxOutput {
		t.Errorf("an output at the limit has %d bytes", len(got))
	}
	want(t, k.run(fields{"sql": fmt.Sprintf("SELECT repeat('x', %d) AS s", room+1)}), `{"columns":["s"],"rows_omitted":true,"row_count":1}`)
}

func TestWhatStaysAfterAFailure(t *testing.T) {
	t.Parallel()
	const one, two, fail = "INSERT INTO t VALUES (1);", "INSERT INTO t VALUES (2);", "SELECT 1/0;"
	db := sqltest.New(t, "CREATE TABLE t (n int UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	for name, c := range map[string]struct {
		fields      fields
		cause, rows string
	}{
		"several share a transaction": {fields{"sql": one + fail}, "division by zero", ""},
		"so do pre and post queries":  {fields{"pre_queries": one, "sql": two, "post_queries": fail}, "post_queries", ""},
		"autocommit":                  {fields{"sql": one + fail + two, "autocommit": true}, "division by zero", "1"},
		"the author's commit":         {fields{"sql": one + "COMMIT;" + two + fail}, "division by zero", "1"},
		"a transaction left open":     {fields{"sql": "BEGIN;" + one, "autocommit": true}, "never commits", ""},
		"a fault further down":        {fields{"sql": one + "SELECT :missing", "autocommit": true}, "missing", ""},
		"a refused commit":            {fields{"sql": one + one}, "duplicate key", ""},
		"a refused autocommit":        {fields{"sql": "INSERT INTO t VALUES (1), (1) RETURNING n"}, "duplicate key", ""},
		"VACUUM among others":         {fields{"sql": one + "VACUUM t"}, "autocommit: true", ""},
		"exactly_once and COMMIT":     {fields{"sql": one + "COMMIT", "exactly_once": true}, "remove BEGIN, COMMIT", ""},
		"exactly_once and autocommit": {fields{"sql": one, "exactly_once": true, "autocommit": true}, "autocommit", ""},
		"no statement":                {fields{"pre_queries": one, "sql": "-- nothing\n;"}, "no statement", ""},
	} {
		_ = newTask(t, db, "sql").fails(c.fields, c.cause)
		if got := db.Query("DELETE FROM t RETURNING n"); got != c.rows {
			t.Errorf("%s: the table has %q, want %q", name, got, c.rows)
		}
	}
	newTask(t, db, "sql").run(fields{"sql": "VACUUM t;"})
}

func TestExactlyOnce(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t (n serial)")
	insert := fields{"sql": "INSERT INTO t DEFAULT VALUES RETURNING n", "exactly_once": true}
	k := newTask(t, db, "sql")
	_ = k.fails(fields{"sql": insert["sql"], "post_queries": "SELECT 1/0", "exactly_once": true}, "division by zero")

	var attempts []<-chan error
	for range 4 {
		attempts = append(attempts, k.start(t.Context(), insert))
	}
	for _, done := range attempts {
		if err := <-done; err != nil {
			t.Error(err)
		}
	}
	want(t, k.rows(insert), `[{"n":2}]`)
	db.Want("TABLE t", "2")

	k.ID.Item = 0
	want(t, k.rows(insert), `[{"n":3}]`)
	want(t, newTask(t, db, "sql").rows(insert), `[{"n":4}]`)
}

func TestErrorsPointIntoTheAuthorsSQL(t *testing.T) {
	t.Parallel()
	k := newTask(t, sqltest.New(t), "sql").withParams(map[string]any{"long": "é\n\n\n'"})
	for sql, parts := range map[string][]string{
		"SELECT 1;\nSELECT 'é', nope":                                        {"sql: line 2, column 13: ", `"nope"`, "42703"},
		"SELECT '{{ params.long }}',\n  {{ params.long }}, nope":             {"sql: line 2, column 22: "},
		"{# a\nb #}SELECT {% if false %}\n1,\n{% endif %}2,\n nope":          {"sql: line 5, column 2: "},
		"SELECT 1;\n\n  SELECT 1/0":                                          {"sql: line 3, column 3: division by zero"},
		"SELECT 'a'::text == 'a'":                                            {"column 18", "=, not =="},
		"CREATE TEMP TABLE t (n int CHECK (n > 0));\nINSERT INTO t SELECT 0": {"line 2", "Failing row contains (0)"},
	} {
		_ = k.fails(fields{"sql": sql}, parts...)
	}
	_ = k.fails(fields{"pre_queries": []string{"SELECT 1", "SELEC 2"}, "sql": "SELECT 3"}, "pre_queries[1]: line 1, column 1: syntax error")
}

func TestEachStatementHasASpanWithoutValues(t *testing.T) {
	t.Parallel()
	recorder := tracetest.NewSpanRecorder()
	ctx, parent := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer("test").Start(t.Context(), "attempt")
	k := newTask(t, sqltest.New(t), "sql")
	sqltest.WantError(t, <-k.start(ctx, fields{"sql": "SET app.key = 'hush'; SELECT {{ 'hush' }}::int"}), "hush")

	var got []string
	for _, span := range recorder.Ended() {
		line := span.Name() + " " + span.Status().Code.String() + span.Status().Description
		for _, attribute := range span.Attributes() {
			if attribute.Key == "db.query.text" || attribute.Key == "error.type" {
				line += ", " + attribute.Value.AsString()
			}
		}
		got = append(got, line)
		if span.Parent().SpanID() != parent.SpanContext().SpanID() {
			t.Errorf("%s is not beneath the attempt", line)
		}
	}
	want(t, strings.Join(got, "; "), "SET Unset, SET app.key = ?; SELECT Error, SELECT ?::int, 22P02")
}
