package contract_test

import (
	"fmt"
	"strings"
	"testing"
)

// manyRows is enough for several statements of every database's bulk path.
const manyRows = 30_000

// manyLines returns a file of ids and notes, with some lines after those.
func manyLines(last string) string {
	var csv strings.Builder
	csv.WriteString("id,note\n")
	for id := range manyRows {
		fmt.Fprintf(&csv, "%d,%060d\n", id+1, 0)
	}
	return csv.String() + last
}

// TestBulkPathsLeaveNothingOfARefusedLoad has the server refuse the last row, where LOAD DATA LOCAL would only warn.
func TestBulkPathsLeaveNothingOfARefusedLoad(t *testing.T) {
	for _, server := range []string{pg, lite, maria, my} {
		t.Run(server, func(t *testing.T) {
			d := servers[server](t)
			if server == my {
				d.setGlobal("local_infile", "ON")
			}
			d.sql("CREATE TABLE t (id int PRIMARY KEY, note varchar(100) NOT NULL, CHECK (id > 0))")
			for _, last := range []string{"1,again\n", "-1,negative\n", "99999,\n"} {
				_ = d.task().fails("csv.load", d.loading(manyLines(last), "append"))
				d.want("SELECT COUNT(*) AS n FROM t", "0")
			}
			if server != lite {
				_ = d.task().fails("csv.load", d.loading(manyLines("99999,\n"), "append"), fmt.Sprint("line ", manyRows+2), `column "note"`, "null")
			}
			d.task().must("csv.load", d.loading(manyLines("99999,\"a\tb\\N\r\nc\\\"\n99998,\\N\n"), "append"))
			d.want("SELECT COUNT(*) AS n FROM t", fmt.Sprint(manyRows+2))
			d.want("SELECT note FROM t WHERE id > 90000 ORDER BY id", `\N`, "a\tb\\N\r\nc\\")
		})
	}
}

func TestMariaDBLoadsByEitherStatement(t *testing.T) {
	for setting, usesLoadData := range map[string]bool{"ON": true, "OFF": false} {
		t.Run("local_infile "+setting, func(t *testing.T) {
			d := onMariaDB(t)
			d.setGlobal("local_infile", setting)
			const loads = "SHOW GLOBAL STATUS LIKE 'Com_load'"
			before := d.sql(loads)
			d.task().must("csv.load", d.loading(manyLines("x,last\n"), "fail")) // which breaks the guess that ids are numbers
			d.want("SELECT COUNT(*) AS n, MAX(id) AS id FROM t", fmt.Sprint(manyRows+1, "|x"))
			if used := d.sql(loads) != before; used != usesLoadData {
				t.Errorf("LOAD DATA was used: %t", used)
			}
		})
	}
}

func TestMariaDBAppendStartsAgainWhenAGuessBreaks(t *testing.T) {
	d := onMariaDB(t)
	d.sql("CREATE TABLE t (id int, note text, day date)", "INSERT INTO t (id) VALUES (0)")
	noDays := strings.Replace(strings.ReplaceAll(manyLines(""), "\n", ",\n"), "note,", "note,day", 1)
	lateDay := d.loading(noDays+"99999,last,25/03/2026\n", "append")
	d.task().must("csv.load", lateDay)
	d.want("SELECT COUNT(*) AS n FROM t", fmt.Sprint(1+manyRows+1))
	d.task().must("csv.load", with(lateDay, "checks", []fields{{"not_null": []string{"id"}}})) // which stages the rows
	d.want("SELECT COUNT(*) AS n FROM t", fmt.Sprint(1+2*(manyRows+1)))
}

func TestSQLiteRowsMayReferToLaterOnes(t *testing.T) {
	d := onSQLite(t)
	d.sql("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t)")
	_ = d.task().fails("csv.load", d.loading("id,parent\n1,3\n2,\n", "append"), "FOREIGN KEY")
	d.task().must("csv.load", d.loading("id,parent\n1,2\n2,\n", "append"))
	d.want("SELECT * FROM t", "1|2", "2|∅")
}

func TestPostgreSQLGoesOnInTextAfterARareValue(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql("CREATE TABLE t (id smallint, amount numeric)")
	_ = d.task().fails("csv.load", d.loading("id,amount\n1,1.5\n2,2.5\n40000,3\n", "append"), `line 4, column "id"`, "out of range")

	d.sql("CREATE TABLE source AS SELECT * FROM (VALUES (1::smallint, -0.00010), (2, 'NaN'), (3, 12345.6)) v (id, amount)")
	d.task().must("sql.load", fields{"source": tableOf("source"), "table": "t", "if_exists": "append"})
	d.want("SELECT id, amount::text FROM t ORDER BY id", "1|-0.00010", "2|NaN", "3|12345.6")
}

func TestPostgreSQLKeepsRowsOfOneConnectionInTheDatabase(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql("CREATE TYPE mood AS ENUM ('low', 'high')",
		`CREATE TABLE source (id int, mood mood, name text COLLATE "POSIX")`, "INSERT INTO source VALUES (1, 'low', 'a'), (2, 'high', NULL)")
	t.Setenv("TMPDIR", t.TempDir()+"/missing") // so that rows which pass through a file fail
	copying := fields{"source": tableOf("source"), "table": "t", "if_exists": "replace"}
	d.task().must("sql.load", copying)
	d.want("SELECT * FROM t ORDER BY id", "1|low|a", "2|high|∅")

	d.sql("CREATE VIEW next AS SELECT id + 1 AS id, mood, name FROM t")
	d.task().must("sql.load", with(copying, "source", tableOf("next")))
	_ = d.task().fails("sql.load", with(copying, "source", with(tableOf("source"), "where", "id > 9")), "allow_empty")
	d.want("SELECT * FROM t ORDER BY id", "2|low|a", "3|high|∅")

	d.sql("INSERT INTO t VALUES (2, 'high', NULL), (2, 'low', 'b')", "INSERT INTO source VALUES (3, 'high', NULL)")
	merging := fields{"source": tableOf("source"), "table": "t", "keys": "id"}
	if output := d.task().must("sql.merge", merging); !strings.Contains(output, `"row_count":3`) {
		t.Errorf("got %s, want all 3 rows counted", output)
	}
	d.want("SELECT * FROM t ORDER BY id", "1|low|a", "2|high|∅", "2|high|∅", "2|high|∅", "3|high|∅")
}

func TestPostgreSQLRefusesBadKeysOfRowsThatChangeNothing(t *testing.T) {
	d := onPostgreSQL(t)
	d.sql("CREATE TABLE t AS SELECT 1 AS id, 'a' AS code", "CREATE TABLE twice AS TABLE t UNION ALL TABLE t",
		"CREATE TABLE keyless AS TABLE t UNION ALL SELECT 2, NULL")
	merging := fields{"table": "t", "keys": []string{"id", "code"}}
	_ = d.task().fails("sql.merge", with(merging, "source", tableOf("twice")), "more than once")
	_ = d.task().fails("sql.merge", with(merging, "source", tableOf("keyless")), "row 2", "code = NULL")
}
