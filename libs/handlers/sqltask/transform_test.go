package sqltask_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

type tableOutput struct {
	Connection string `json:"connection"`
	Table      string `json:"table"`
	RowCount   int    `json:"row_count"`
}

func (k *task) table(f fields) tableOutput {
	k.t.Helper()
	return decode[tableOutput](k.t, k.run(f))
}

const temporaryTables = `SELECT count(*) FROM pg_tables WHERE tablename LIKE '\_sluice\_%'`

func TestTablesPassBetweenTransformsAndAreCleanedUp(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE films AS SELECT n AS rating, n % 2 AS genre FROM generate_series(1, 10) n")
	films := fields{"films": tableOutput{Connection: "db", Table: "films"}}
	k := newTask(t, db, "sql.transform")
	ends := fields{}
	for i, order := range []string{"ASC", "DESC"} {
		k.ID.Item = i
		f := fields{"inputs": films, "params": fields{"genre": 1}, "sql": "SELECT rating FROM {{ films }} WHERE genre = :genre ORDER BY rating " + order + " LIMIT 2; -- done"}
		first := k.table(f)
		ends[order] = k.table(f)
		if first != ends[order] || first.RowCount != 2 {
			t.Errorf("got %v, and on a retry %v", first, ends[order])
		}
	}
	got := k.run(fields{"inputs": ends, "table": "Ends", "sql": "TABLE {{ ASC }} UNION TABLE {{ inputs.DESC }} ORDER BY 1"})
	want(t, got, `{"connection":"db","table":"ends","row_count":4}`)
	if !strings.HasSuffix(k.Log(), "ORDER BY 1;\nStored 4 rows in ends.\n") || !strings.Contains(k.Log(), "TABLE public._sluice_") {
		t.Errorf("log: %s", k.Log())
	}

	otherRun := newTask(t, db, "sql.transform").table(fields{"sql": "SELECT 1"})
	db.Want(temporaryTables, "3")
	cleanup := newTask(t, db, "sql.cleanup")
	cleanup.ID.Run = k.ID.Run
	cleanup.run(fields{"connections": []string{"absent", "db", "db"}})
	db.Want("SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename::name", otherRun.Table, "public.ends", "public.films")
	if !strings.Contains(cleanup.Log(), `"absent" are left`) {
		t.Errorf("log: %s", cleanup.Log())
	}
}

func TestCleanupDropsOldTablesAndLeavesThoseInUse(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE _sluice_mine ()")
	aged := func(days int) string {
		name := newTask(t, db, "sql.transform").table(fields{"sql": "SELECT 1"}).Table
		db.Query(fmt.Sprintf(`UPDATE pg_description SET description = regexp_replace(description, '\d{4}-\d\d-\d\d', ((now() AT TIME ZONE 'UTC')::date - %d)::text)
			WHERE objoid = '%s'::regclass`, days, name))
		return name
	}
	old := aged(8)
	recent := aged(6)
	viewed := aged(8)
	db.Query("CREATE VIEW v AS TABLE " + viewed)
	cleanup := newTask(t, db, "sql.cleanup")
	cleanup.run(fields{"connections": "db"})
	db.Want(fmt.Sprintf("SELECT to_regclass(t) IS NOT NULL FROM unnest('{%s,%s,%s,_sluice_mine}'::text[]) t", old, recent, viewed), "f", "t", "t", "t")
	if !strings.Contains(cleanup.Log(), "is in use") {
		t.Errorf("log: %s", cleanup.Log())
	}
}

func TestReplacingKeepsWhatHangsOnTheTable(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `
		CREATE TABLE totals (id int GENERATED ALWAYS AS IDENTITY, region varchar(9) UNIQUE, total numeric(8,2), n int);
		INSERT INTO totals (region, total) VALUES ('old', 1);
		CREATE VIEW report AS SELECT region, total FROM totals;
		GRANT SELECT ON totals TO pg_monitor;
		COMMENT ON TABLE totals IS 'Mine'`)
	store := func(sql string) fields { return fields{"table": "totals", "sql": sql} }
	k := newTask(t, db, "sql.transform")
	_ = k.fails(store("SELECT 'a' AS region, 1/0 AS total"), "division by zero")
	_ = k.fails(store("SELECT 'a' AS region"), "view report")
	_ = k.fails(store("SELECT 'a' AS region, 1.005 AS total"), "view report")
	_ = k.fails(store("SELECT 'far too long' AS region, 1 AS total"), "view report")
	_ = k.fails(fields{"table": "totals", "sql": "SELECT 'a' AS region, 1 AS total", "post_queries": "SELECT 1/0"}, "post_queries")
	db.Want("TABLE report", "old|1.00")

	k.run(store("SELECT 2.5 AS total, 'new' AS region, 0.5 AS n, true AS added"))
	db.Want("TABLE report", "new|2.50")
	db.WantColumns("totals", "id integer, region character varying(9), total numeric(8,2), n numeric, added boolean")
	db.Want("SELECT has_table_privilege('pg_monitor', 'totals', 'SELECT'), obj_description('totals'::regclass), count(*) FROM pg_indexes WHERE tablename = 'totals'", "t|Mine|1")
	db.Want("SELECT to_regclass('sluice_ledger')", "∅")
}

func TestAPlainTableFollowsItsQuery(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	for _, c := range [][2]string{
		{"1 AS a, 2 AS b, 3 AS c", "a integer, b integer, c integer"},
		{"'x' AS b, 1 AS a", "b text, a integer"},
		{"1.5 AS z", "z numeric"},
	} {
		got := newTask(t, db, "sql.transform").table(fields{"table": "mart.t", "sql": "SELECT " + c[0]})
		want(t, got.Table, "mart.t")
		db.WantColumns("mart.t", c[1])
		db.Want("TABLE mart.t", db.Query("SELECT "+c[0]))
	}
}

func TestATransformOfItsOwnTableAppliesOnce(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS TABLE t")
	double := fields{"table": "t", "sql": "SELECT n * 2 AS n FROM v"}
	k := newTask(t, db, "sql.transform")
	want(t, k.run(double), k.run(double))
	db.Want("TABLE t", "2")

	db.Query("DELETE FROM t; INSERT INTO t VALUES (5)") // as a rerun of the load before it would
	want(t, k.run(double), k.run(double))
	db.Want("TABLE t", "10")

	newTask(t, db, "sql.transform").run(double)
	db.Want("TABLE t", "20")
}

func TestReadersSeeTheOldRowsUntilTheCommitAndWritersTakeTurns(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT 0 AS n; SELECT pg_advisory_lock(1)")
	waiting := func(n int) string {
		return fmt.Sprintf("count(*) = %d FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'", n)
	}
	first := newTask(t, db, "sql.transform").start(t.Context(), fields{"table": "t", "sql": "SELECT 1 AS n", "post_queries": "SELECT pg_advisory_xact_lock(1)"})
	db.Await(waiting(1))
	second := newTask(t, db, "sql.transform").start(t.Context(), fields{"table": "public.t", "sql": "SELECT 2 AS n"})
	db.Await(waiting(2))
	db.Want("TABLE t", "0")
	db.Query("SELECT pg_advisory_unlock(1)")
	if a, b := <-first, <-second; a != nil || b != nil {
		t.Fatal(a, b)
	}
	db.Want("TABLE t", "2")
}

func TestTheOutputNamesTheSchemaThatAPreQueryChose(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE SCHEMA mart")
	k := newTask(t, db, "sql.transform")
	want(t, k.table(fields{"pre_queries": "SET search_path = mart", "table": "t", "sql": "SELECT 1"}).Table, "mart.t")
	want(t, k.table(fields{"pre_queries": "SET work_mem = '8MB'", "table": "t", "sql": "SELECT 1"}).Table, "t")
}

func TestTransformsThatAreRefused(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `
		CREATE TABLE parent AS SELECT 1 AS n; ALTER TABLE parent ADD PRIMARY KEY (n); CREATE VIEW v AS TABLE parent;
		CREATE TABLE child (n int REFERENCES parent ON DELETE CASCADE); INSERT INTO child VALUES (1)`)
	k := newTask(t, db, "sql.transform")
	_ = k.fails(fields{"sql": "DELETE FROM parent"}, "must end in a query")
	_ = k.fails(fields{"sql": "SELECT 1; COMMIT"}, "one transaction")
	_ = k.fails(fields{"sql": "SELECT\n  nope"}, "sql: line 2, column 3")
	_ = k.fails(fields{"sql": "SELECT 1 AS n", "table": "v"}, "is a view")
	_ = k.fails(fields{"sql": "SELECT 1 AS n", "table": "parent"}, "rows of child")
	_ = k.fails(fields{"sql": "SELECT 1 AS n", "table": strings.Repeat("x", 64)}, "cut it to 63")
	db.Want("TABLE parent; TABLE child; "+temporaryTables, "1", "1", "0")
}
