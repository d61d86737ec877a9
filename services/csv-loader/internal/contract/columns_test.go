package contract_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

func copyKeepsTypes(d *database) {
	moment := map[string]string{"mysql": "datetime(3)", "sqlserver": "datetime2(3)"}[d.kind]
	if moment == "" {
		moment = "timestamp"
	}
	d.sql("CREATE TABLE s (name varchar(5), code char(2), amount decimal(8,2), at "+moment+")", "INSERT INTO s VALUES ('abcde', 'hu', 1.25, '2026-03-04 10:20:30.5')")
	d.task().must("sql.load", fields{"source": fields{"connection": "db", "table": "s", "row_count": 1}, "table": "t"})
	d.want("SELECT * FROM t", "abcde|hu|1.25|2026-03-04T10:20:30.5")
	if d.kind != "sqlite" { // which keeps any fraction
		_ = d.task().fails("csv.load", d.loading("amount\n1.005\n", "append"), "rounded")
	}
}

func longDecimalsCompare(d *database) {
	d.task().must("csv.load", d.loading("id,n\n1,1234567890123456.891\n2,9.5\n3,-20\n4,-3\n", "fail"))
	d.task().must("sql.transform", fields{"sql": "SELECT id, n FROM t", "table": "made"})
	d.task().must("sql.load", fields{"source": fields{"connection": "db", "table": "made", "row_count": 4}, "table": "copied"})
	d.task().must("csv.load", d.loading("id,n\n5,100\n", "append"))
	d.want("SELECT id FROM t WHERE n > 10 ORDER BY n", "5", "1")
	d.want("SELECT id FROM made ORDER BY n", "3", "4", "2", "1")
	d.want("SELECT MAX(n) AS most FROM copied", "1234567890123456.891")
}

func mergeByCollation(d *database) {
	d.sql("CREATE TABLE t (k text COLLATE NOCASE, v text)", "INSERT INTO t VALUES ('a', 'old')")
	d.task().must("sql.merge", fields{"source": json.RawMessage(`[{"k":"A","v":"new"}]`), "table": "t", "keys": []string{"k"}})
	d.want("SELECT * FROM t", "a|new")
}

func replaceKeepsTriggers(d *database) {
	d.task().must("csv.load", d.loading("a,b\n1,2\n", "fail"))
	d.sql("CREATE TABLE seen (n int); CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO seen VALUES (1); END")
	d.task().must("csv.load", d.reshaping("c,d\n3,4\n"))
	d.want("SELECT * FROM t, seen", "3|4|1")
}

func nanosecondsAreRefused(d *database) {
	d.sql("CREATE TABLE t (at timestamp)", "INSERT INTO t VALUES ('2026-03-04 10:20:30.1234567')")
	k := d.task()
	k.Connections["other"] = pgtest.NewDatabase(d)
	_ = k.fails("sql.load", fields{"source": fields{"connection": "db", "table": "t", "row_count": 1}, "connection": "other"}, "row 1", "rounded")
}

// wideTable has more columns than InnoDB takes of text, and than PostgreSQL can drop and add again.
func wideTable(d *database) {
	const width = 850
	var names, row strings.Builder
	for i := range width {
		fmt.Fprintf(&names, ",c%d", i)
		fmt.Fprintf(&row, ",%d", i)
	}
	d.task().must("csv.load", d.loading("id"+names.String()+"\n1"+row.String()+"\n", "fail"))
	d.task().must("csv.load", d.loading("extra,id"+names.String()+"\n7,2"+row.String()+"\n", "replace"))
	d.want("SELECT extra, id, c849 FROM t", "7|2|849")
}

func viewOfAnotherSchema(d *database) {
	if d.kind == "sqlite" { // which has no schemas
		return
	}
	table := "a" + uuid.NewString()[:8] + ".t"
	view := "b" + uuid.NewString()[:8] + ".v"
	for _, name := range []string{table, view + "_neighbour"} { // which makes their schemas
		d.task().must("sql.load", fields{"source": json.RawMessage(`[{"id":1}]`), "table": name})
	}
	d.sql("CREATE VIEW " + view + " AS SELECT id FROM " + table)
	k := d.task()
	for range 2 {
		k.must("sql.transform", fields{"sql": "SELECT id + 1 AS id FROM " + view, "table": table})
	}
	d.want("SELECT id FROM "+table, "2")
	d.sql("DROP VIEW "+view, "DROP TABLE "+view+"_neighbour", "DROP TABLE "+table)
}

func readThroughFunction(d *database) {
	d.sql("CREATE TABLE t (id int)", "INSERT INTO t VALUES (1)", "CREATE FUNCTION most() RETURNS int READS SQL DATA RETURN (SELECT MAX(id) FROM t)")
	k := d.task()
	for range 2 {
		k.must("sql.transform", fields{"sql": "SELECT most() + 1 AS id", "table": "t"})
	}
	d.want("SELECT id FROM t", "2")
}
