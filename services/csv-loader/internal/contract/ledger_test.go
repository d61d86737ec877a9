package contract_test

import (
	"os"
	"strings"
)

// everyType has values whose spelling could depend on whether the table exists.
const everyType = "id,amount,day,at,ok,note,nothing\n1,\"1,250.50\",25/12/2026,2026-03-04 10:20,TRUE,007,\n2,3,26/12/2026,2026-03-05,false,\"\",\n"

func clearedAppends(d *database) {
	appending := d.loading(everyType, "append")
	k := d.task()
	first := k.must("csv.load", appending)
	k.Clear()
	if again := k.must("csv.load", appending); again != first {
		d.Errorf("the output was %s, and after a clear is %s", first, again)
	}

	mended := strings.Replace(everyType, "007", "008", 1)
	if err := os.WriteFile(appending["source"].(string), []byte(mended), 0o600); err != nil {
		d.Fatal(err)
	}
	k.Clear()
	_ = k.fails("csv.load", appending, "appended 2 rows", "has changed since", "--reapply", "sluice mark")
	d.want("SELECT note FROM t WHERE id = 1", "007")

	d.sql("DELETE FROM t")
	k.Reapply()
	k.must("csv.load", appending)
	d.want("SELECT note FROM t WHERE id = 1", "008")

	d.sql("DELETE FROM t WHERE id = 2")
	k.Clear()
	_ = k.fails("csv.load", appending, "fewer rows", "--reapply")
	d.sql("DROP TABLE t")
	_ = k.fails("csv.load", appending, "dropped", "--reapply")
}

func appendAfterAnotherWrite(d *database) {
	appending := d.loading("id\n1\n", "append")
	k := d.task()
	k.ClearAfter("empty") // before it ever wrote
	k.must("csv.load", appending)
	k.Clear()
	k.must("csv.load", appending)
	k.ClearAfter("empty")
	_ = k.fails("csv.load", appending, "task empty, which comes before it, has run again", "--reapply", "sluice mark")
	d.want("SELECT id FROM t", "1")
}

func retryOfAMovingSource(d *database) {
	d.sql("CREATE TABLE live (id int)", "INSERT INTO live VALUES (1)", "INSERT INTO live VALUES (2)")
	copying, k := fields{"source": fields{"connection": "db", "table": "live"}, "table": "t", "if_exists": "append"}, d.task()
	k.must("sql.load", copying)

	d.sql("DELETE FROM live WHERE id = 1", "INSERT INTO live VALUES (1)")
	k.Clear()
	k.must("sql.load", copying) // the same rows, in another order

	k = d.task()
	k.must("sql.load", copying)
	d.sql("INSERT INTO live VALUES (3)")
	k.must("sql.load", copying) // a retry asks for nothing new
	d.want("SELECT id FROM t ORDER BY id", "1", "1", "2", "2")
}

func clearedExactlyOnce(d *database) {
	d.sql("CREATE TABLE t (id int)")
	inserting := fields{"sql": "INSERT INTO t VALUES ({{ params.id }})", "exactly_once": true}
	k := d.task()
	k.Params = `{"id": 1}`
	first := k.must("sql", inserting)
	k.Clear()
	if again := k.must("sql", inserting); again != first {
		d.Errorf("the output was %s, and after a clear is %s", first, again)
	}
	k.Params = `{"id": 2}`
	k.Clear()
	_ = k.fails("sql", inserting, "have changed since", "--reapply", "sluice mark")
	k.Params = `{"id": 1}`
	k.ClearAfter("empty")
	_ = k.fails("sql", inserting, "task empty", "--reapply")
	d.want("SELECT id FROM t", "1")
}
