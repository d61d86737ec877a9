package check_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/services/sensor-poller/internal/check"
)

func sqlSensor(t testing.TB, db *sqltest.Database) sensor {
	return sensor{db.Task(), t, check.SQL(db.Dialects)}
}

// query takes further fields as names and values alternately.
func query(sql string, more ...any) fields {
	f := fields{"connection": "db", "sql": sql}
	for i := 0; i < len(more); i += 2 {
		f[more[i].(string)] = more[i+1]
	}
	return f
}

func TestSQLConditions(t *testing.T) {
	s := sqlSensor(t, sqltest.New(t))
	const expected = "expected_result"
	for _, c := range []struct {
		fields fields
		want   string
	}{
		{query("SELECT 1 WHERE false"), "not yet: the query gives no row"},
		{query("SELECT 0"), "not yet: the first cell is «0», expected anything but 0, false or NULL"},
		{query("SELECT 0.00"), "not yet"},
		{query("SELECT false"), "not yet"},
		{query("SELECT NULL, 1"), "not yet: the first cell is NULL"},
		{query("SELECT 'READY' AS status, 12.50 AS total"), `found: {"status":"READY","total":12.50}`},
		{query("SELECT 0", expected, 0), "found"},
		{query("SELECT false", expected, false), "found"},
		{query("SELECT NULL", expected, 0), "not yet"},
		{query("SELECT 1", expected, true), "found"},
		{query("SELECT true", expected, "True"), "found"},
		{query("SELECT 150.0", expected, "150"), "found"},
		{query("SELECT '007'", expected, "7"), "not yet"},
		{query("SELECT 'ready' AS status", expected, "READY"), `not yet: the status is «"ready"», expected "READY"`},
		{query("SELECT 'READY'::char(9)", expected, "READY"), "found"},
		{query("SELECT DATE '2026-01-02'", expected, "{{ ds }}"), "found"},
		{query("SELECT TIMESTAMPTZ '2026-01-02 01:00+01'", expected, "{{ logical_date }}"), "found"},
		{query("SELECT 9007199254740993", expected, json.Number("9007199254740992")), "not yet"},
		{query("SELECT count(*) FROM generate_series(1, 80)", expected, 150, "tolerance", 50), "not yet: the count is 80, expected 150 ± 50"},
		{query("SELECT 201", expected, 150, "tolerance", 50), "not yet"},
		{query("SELECT 0.4", expected, 0.3, "tolerance", 0.1), "found"},
		{query("SELECT 'NaN'::numeric", expected, 0, "tolerance", 1), "not yet"},
		{query("SELECT '1e999999999'", "at_least", 1), "not yet"},
		{query("SELECT 99 AS n", "at_least", 100), "not yet: the n is «99», expected at least 100"},
		{query("SELECT 0", "at_least", 0), "found"},
		{query("SELECT NULL::int", "at_least", 0), "not yet"},
		{query("SELECT NULL AS error, 3 AS n", "until", "{{ row.ERROR is none and row.n > 2 }}"), "found"},
		{query("SELECT 3 AS n", "at_least", 1, "until", "{{ row.n > 3 }}"), `not yet: the row is «{"n":3}», for which until is false`},
		{query("SELECT 3 AS n", "until", "{{ row.m }}"), "fatal: until:"},
		{query("SELECT 1", "tolerance", 1), "fatal: tolerance needs an expected_result"},
		{query("SELECT 1", expected, 1, "tolerance", -1), "fatal: tolerance"},
		{query("SELECT 1", "at_least", "many"), `fatal: at_least: expected a number, not "many"`},
		{query("SELECT 1; SELECT 2"), "fatal: sql: a sensor takes one query"},
		{query("CREATE TABLE t ()"), "fatal: sql: a sensor takes one query"},
		{query("SELECT"), "fatal: sql: the query gives no column"},
		{query("SELECT repeat('x', 17000000)"), "fatal: the row is over"},
		{query("SELECT 1 FROM missing"), `error: sql: line 1, column 15: relation "missing" does not exist`},
		// Were a second row read, it would divide by zero.
		{query("SELECT 1 / n AS q FROM generate_series(1, 0, -1) n"), `found: {"q":1}`},
	} {
		s.want(c.fields, c.want)
	}
}

func TestToleranceIsExact(t *testing.T) {
	s := sqlSensor(t, sqltest.New(t))
	random := rand.New(rand.NewPCG(1, 2))
	cents := func(n int64) json.Number { return json.Number(fmt.Sprintf("%d.%02d", n/100, n%100)) }
	for range 200 {
		tolerance := random.Int64N(1000)
		expected := 2000 + random.Int64N(1<<random.IntN(62))
		beyond := random.Int64N(2)
		cell := expected + (tolerance+beyond)*(1-2*random.Int64N(2))
		s.want(query("SELECT "+string(cents(cell)), "expected_result", cents(expected), "tolerance", cents(tolerance)), []string{"found", "not yet"}[beyond])
	}
}

func TestSQLWaitsForTheDaysRows(t *testing.T) {
	db := sqltest.New(t, "CREATE TABLE sales (at timestamp, region text)")
	s := sqlSensor(t, db)
	s.Params = `{"region": "x' OR true --"}`
	f := query("SELECT count(*) FROM sales WHERE at >= :start AND at < :end AND region = '{{ params.region }}'",
		"params", fields{"start": "{{ ds }} 00:00:00", "end": "{{ tomorrow_ds }} 00:00:00"})
	db.Query("INSERT INTO sales VALUES ('2026-01-02 05:00', 'Asia'), ('2026-01-03', 'x'' OR true --')")
	s.want(f, "not yet: the count is 0")
	db.Query("INSERT INTO sales VALUES ('2026-01-02 05:00', 'x'' OR true --')")
	s.want(f, `found: {"count":1}`)
}

func TestStableForCountsAfreshAfterAnyChange(t *testing.T) {
	s := sqlSensor(t, sqltest.New(t))
	// Any two checks are more than a microsecond apart.
	for _, step := range [][2]string{{"1", "not yet"}, {"2", "not yet"}, {"0", "not yet"}, {"2", "not yet"}, {"2", "found"}} {
		s.want(query("SELECT "+step[0], "stable_for", "0.001ms"), step[1])
	}
	for range 2 {
		s.want(query("SELECT 3 AS n", "stable_for", "1h"), "not yet: the n is «3», but that has not yet stayed the same for 1h")
	}
}

const others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"

func TestChecksShareAConnectionEvenAfterAnError(t *testing.T) {
	s := sqlSensor(t, sqltest.New(t))
	first := s.check(query("SELECT pg_backend_pid() FROM generate_series(1, 5)"))
	s.want(query("SELECT 1 / 0"), "error")
	s.want(query("SELECT pg_backend_pid()"), first, "found")
}

func TestALimitedConnectionIsGoneWhenItsTaskEnds(t *testing.T) {
	db := sqltest.New(t)
	s := sqlSensor(t, db)
	separator := map[bool]string{true: "&", false: "?"}[strings.Contains(db.URL, "?")]
	s.Connections["db"] += separator + "max_connections=1"
	for range 20 {
		s.want(query("SELECT 0"), "not yet")
		db.Want("SELECT count(*) "+others, "0")
	}
}

func TestADatabaseThatIsAwayIsNotYet(t *testing.T) {
	s := sqlSensor(t, sqltest.New(t))
	s.want(query("SELECT pg_terminate_backend(pg_backend_pid())"), "not yet: the database does not answer", "57P01")
	s.want(query("SELECT 1"), "found")
	s.Connections["db"] = "postgres://user@/db?host=" + t.TempDir() // where no server has its socket
	s.want(query("SELECT 1"), "not yet: the database does not answer", `connection "db"`)
}

func TestAStoppedCheckStopsItsQuery(t *testing.T) {
	db := sqltest.New(t)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := db.Task().Run(ctx, check.SQL(db.Dialects), sqltest.Fields{"sql": "SELECT pg_sleep(600)"}.JSON())
		done <- err
	}()
	db.Await("EXISTS (SELECT " + others + " AND wait_event = 'PgSleep')")
	stop()
	sqltest.WantError(t, <-done, "stopped")
	db.Await("NOT EXISTS (SELECT " + others + ")")
}

func BenchmarkSQLCheck(b *testing.B) {
	s := sqlSensor(b, sqltest.New(b, "CREATE TABLE status (day date PRIMARY KEY)"))
	b.ReportAllocs()
	for b.Loop() {
		s.want(query("SELECT count(*) FROM status WHERE day = {{ ds }}"), "not yet")
	}
}
