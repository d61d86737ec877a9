package sqltask_test

import (
	"encoding/json"
	"testing"

	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
)

const sourceTable = `
	CREATE TYPE mood AS ENUM ('glad');
	CREATE TABLE source (id int, amount numeric(12,2), ok boolean, ratio float8, at timestamptz, note text, raw bytea, tags text[], mood mood);
	INSERT INTO source VALUES (1, 12.50, true, 1e-20, '2026-03-04 10:20:30.5+01', E'a\tb\\\n', '\x00ff', '{x,"y z"}', 'glad'),
		(2, NULL, false, 'NaN', NULL, '', '', NULL, NULL)`

func on(connection, table string) fields { return fields{"connection": connection, "table": table} }

// withOther gives a task a second database, as the connection "other".
func (k *task) withOther(setUp ...string) *sqltest.Database {
	other := sqltest.New(k.t, setUp...)
	k.Connections["other"] = other.URL
	return other
}

func TestALoadKeepsEveryValueAndType(t *testing.T) {
	t.Parallel()
	for _, connection := range []string{"db", "other"} {
		db := sqltest.New(t, sourceTable)
		k := newTask(t, db, "sql.load")
		k.withOther(sourceTable)
		if got := k.table(fields{"source": on(connection, "source"), "table": "copy"}); got.RowCount != 2 {
			t.Errorf("from %s: %+v", connection, got)
		}
		db.Want("SELECT * FROM copy ORDER BY id", db.Query("SELECT * FROM source ORDER BY id"))
		db.WantColumns("copy", "id integer, amount numeric(12,2), ok boolean, ratio double precision, at timestamp with time zone, "+
			"note text, raw bytea, tags text[], mood text")
	}
}

func TestATableCanBeLoadedFromItself(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT n::bigint FROM generate_series(1, 3) n")
	k := newTask(t, db, "sql.load")
	for range 2 { // the second attempt adds nothing
		k.run(fields{"source": on("db", "t"), "table": "t", "if_exists": "append"})
	}
	newTask(t, db, "sql.load").run(fields{"source": on("db", "t"), "table": "t", "if_exists": "replace", "columns": fields{"N": "text"}})
	db.Want("SELECT string_agg(n, '' ORDER BY n) FROM t", "112233")
}

func TestASourceThatFailsMidwayLeavesTheOldRows(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT 7 AS n")
	k := newTask(t, db, "sql.load")
	k.withOther("CREATE VIEW v AS SELECT 1 / (50000 - n) AS n FROM generate_series(1, 60000) n")
	_ = k.fails(fields{"source": on("other", "v"), "table": "t", "if_exists": "replace"}, "division by zero")
	_ = k.fails(fields{"source": on("other", "missing"), "table": "t", "if_exists": "replace"}, "missing", "does not exist")
	db.Want("SELECT * FROM t", "7")
}

func TestRowsGetTheTypesThatHoldThem(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t)
	k := newTask(t, db, "sql.load")
	rows := json.RawMessage(`[{"id": 1, "code": "007", "amount": 3, "mixed": 1, "none": null},
		{"id": 9007199254740993, "code": "", "amount": 12.50, "mixed": "x", "late": {"a": [1]}, "ok": true}]`)
	k.run(fields{"source": rows, "table": "t"})
	db.WantColumns("t", "id bigint, code text, amount numeric, mixed text, none text, late text, ok boolean")
	db.Want("SELECT * FROM t ORDER BY id", "1|007|3|1|∅|∅|∅", `9007199254740993||12.50|x|∅|{"a":[1]}|t`)

	k.run(fields{"source": []any{}, "table": "t", "if_exists": "replace", "allow_empty": true})
	db.WantColumns("t", "id bigint, code text, amount numeric, mixed text, none text, late text, ok boolean")
	db.Want("SELECT count(*) FROM t", "0")
	_ = k.fails(fields{"source": []any{}}, "empty", "`columns`")
	_ = k.fails(fields{"source": []any{1}}, "row 1", "mapping")
	_ = k.fails(fields{"source": rows, "columns": fields{"amuont": "text"}}, `"amuont"`, `did you mean "amount"`)
}

func TestAValueIsNeverCutToFitItsColumn(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t (day date, at timestamp, amount numeric(5,1))")
	load := func(row fields) fields {
		return fields{"source": []fields{{"day": nil}, row}, "table": "t", "if_exists": "append"}
	}
	k := newTask(t, db, "sql.load")
	_ = k.fails(load(fields{"day": "03/04/2026"}), `row 2, column "day"`, "2026-03-04")
	_ = k.fails(load(fields{"day": "2026-03-04T10:00:00"}), `row 2, column "day"`)
	_ = k.fails(load(fields{"at": "2026-03-04T10:00:00+02:00"}), `row 2, column "at"`)
	_ = k.fails(load(fields{"amount": 1.25}), `row 2, column "amount"`, "rounded")
	k.run(load(fields{"day": "2026-03-04T00:00:00", "AT": "2026-03-04T10:00:00"}))
	db.Want("SELECT day, at FROM t WHERE day IS NOT NULL", "2026-03-04|2026-03-04 10:00:00")
}

func TestMerge(t *testing.T) {
	t.Parallel()
	rows := []fields{{"ID": 2, "name": "new"}, {"ID": 3, "name": "three"}}
	for onConflict, second := range map[string]string{"update": "2|new|kept", "ignore": "2|two|kept"} {
		db := sqltest.New(t, "CREATE TABLE t (id int, name text, extra text); INSERT INTO t VALUES (1, 'one', 'kept'), (2, 'two', 'kept')")
		k := newTask(t, db, "sql.merge")
		for range 2 {
			k.run(fields{"source": rows, "table": "t", "keys": "Id", "on_conflict": onConflict})
			db.Want("SELECT * FROM t ORDER BY id", "1|one|kept", second, "3|three|∅")
		}
	}
}

func TestAMergeThatCannotBeRightWritesNothing(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE t AS SELECT 1 AS id, 'one' AS name")
	k := newTask(t, db, "sql.merge")
	merge := func(onConflict string, ids ...any) fields {
		var rows []fields
		for _, id := range ids {
			rows = append(rows, fields{"id": id, "name": "new"})
		}
		return fields{"source": rows, "table": "t", "keys": []string{"id"}, "on_conflict": onConflict}
	}
	_ = k.fails(merge("update", 1, 2, 2), `id = «2»`, "more than once")
	_ = k.fails(merge("update", 1, nil), "NULL")
	_ = k.fails(merge("fail", 2, 1), `id = «1»`, "on_conflict")
	_ = k.fails(fields{"source": on("db", "t"), "table": "t", "keys": "idd"}, `"idd"`, `did you mean "id"`)
	db.Want("SELECT * FROM t", "1|one")
	for range 2 { // a retry does not meet its own rows
		k.run(merge("fail", 2))
	}
	db.Want("SELECT * FROM t ORDER BY id", "1|one", "2|new")
}

func TestInputsFromElsewhereAreCopiedAndDropped(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, "CREATE TABLE films AS SELECT 'here' AS title")
	k := newTask(t, db, "sql.transform")
	k.withOther("CREATE TABLE films AS SELECT 'there' AS title")
	inputs := fields{"a": on("db", "films"), "b": on("other", "films"), "c": []fields{{"title": "listed"}}}
	k.run(fields{"inputs": inputs, "table": "titles", "sql": "TABLE {{ a }} UNION TABLE {{ b }} UNION TABLE {{ inputs.c }} UNION TABLE {{ b }}"})
	db.Want("SELECT * FROM titles ORDER BY 1", "here", "listed", "there")
	_ = k.fails(fields{"inputs": inputs, "sql": "SELECT nothing FROM {{ b }}"}, "nothing")
	db.Want(temporaryTables, "0")
}

func TestAMergeWritesOnlyTheRowsThatChange(t *testing.T) {
	t.Parallel()
	db := sqltest.New(t, `CREATE TABLE t (id int, note text, doc json); INSERT INTO t VALUES (1, 'a', '[]'), (2, NULL, '[]'), (3, '', '[]')`)
	written := db.Query("SELECT xmin FROM t LIMIT 1")
	rows := []fields{{"id": 1, "note": "a", "doc": "[]"}, {"id": 2, "note": "", "doc": "[]"}, {"id": 3, "doc": "[]"}}
	newTask(t, db, "sql.merge").run(fields{"source": rows, "table": "t", "keys": "id"})
	db.Want("SELECT id, note, xmin = '"+written+"' FROM t ORDER BY id", "1|a|t", "2||f", "3|∅|f")
}
