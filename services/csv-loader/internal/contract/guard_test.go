package contract_test

import (
	"encoding/json"
	"maps"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

func with(f fields, key string, value any) fields {
	f = maps.Clone(f)
	f[key] = value
	return f
}

// reshaping is loading for a replace that may change the columns.
func (d *database) reshaping(csv string) fields {
	return with(d.loading(csv, "replace"), "change_columns", true)
}

func badFilesAreRefused(d *database) {
	const header, row = "id,amount,day,ok,at\n", "1,9.50,2026-01-02,true,2026-01-02T10:00:00Z\n"
	d.task().must("csv.load", d.loading(header+row+"2,100.25,2026-01-01,false,2026-01-02T11:00:00Z\n", "replace"))
	for file, parts := range map[string][]string{
		header + row + "3,#REF!,,,\n":             {"line 3", `"amount"`, "#REF!", "change_columns: true"},
		header + row + "007,1,,,\n":               {"line 3", `"id"`, "007", "change_columns: true"},
		header + row + "3,1,46085,,\n":            {"line 3", `"day"`, "46085", "change_columns: true"},
		header + row + "3,1,,maybe,\n":            {"line 3", `"ok"`, "maybe", "change_columns: true"},
		header + row + "3,1,,,2026-01-02 10:00\n": {"line 3", `"at"`, "no time zone", "change_columns: true"},
		"id,amt,day,ok,at\n" + row:                {`lack the column "amount"`, `bring the column "amt"`, "change_columns: true"},
		header:                                    {"no rows", "allow_empty: true"},
	} {
		if err := d.task().fails("csv.load", d.loading(file, "replace"), parts...); !fault.IsPermanent(err) {
			d.Errorf("%v would be retried", err)
		}
	}
	noRowsToday := with(d.loading(header, "fail"), "replace_where", "day = {{ ds }}")
	_ = d.task().fails("csv.load", noRowsToday, "allow_empty: true")
	d.want("SELECT id FROM t WHERE amount > 9 ORDER BY amount", "1", "2")

	d.task().must("csv.load", with(noRowsToday, "allow_empty", true))
	d.task().must("csv.load", noRowsToday) // which now removes nothing
	d.want("SELECT id FROM t", "2")
	d.task().must("csv.load", d.reshaping("id,amount\n3,#REF!\n"))
	d.want("SELECT * FROM t", "3|#REF!")
	d.task().must("csv.load", with(d.loading("id,amount\n", "replace"), "allow_empty", true))
	d.task().must("csv.load", d.loading("id,amount\n", "replace"))
	d.want("SELECT * FROM t")
}

func badRowsAreRefused(d *database) {
	replacing := func(source any) fields { return fields{"source": source, "table": "t", "if_exists": "replace"} }
	d.sql("CREATE TABLE t (id int, amount decimal(8,2))", "INSERT INTO t VALUES (1, 9.25)",
		"CREATE TABLE texts (id int, amount varchar(9))", "INSERT INTO texts VALUES (2, 'n/a')", "CREATE TABLE nothing_new (id int, amount int)")
	texts := replacing(fields{"connection": "db", "table": "texts"})
	_ = d.task().fails("sql.load", texts, "row 1", `"amount"`, "n/a", "change_columns: true")
	_ = d.task().fails("sql.load", replacing(json.RawMessage(`[{"id":1,"amount":2.5},{"id":2,"amount":"#REF!"}]`)), "row 2", "#REF!", "change_columns: true")
	_ = d.task().fails("sql.load", replacing(json.RawMessage(`[{"id":1}]`)), `"amount"`, "change_columns: true")
	_ = d.task().fails("sql.load", replacing(json.RawMessage(`[]`)), "allow_empty: true")
	_ = d.task().fails("sql.load", replacing(fields{"connection": "db", "table": "nothing_new"}), "allow_empty: true")
	_ = d.task().fails("csv.load", d.loading("id,amount\n1,2.5\n2,n/a\n", "replace"), "line 3", "change_columns: true")
	d.want("SELECT * FROM t", "1|9.25")

	d.task().must("sql.load", with(texts, "change_columns", true))
	d.want("SELECT * FROM t", "2|n/a")

	k := d.task() // a temporary table is the task's own
	k.must("sql.load", fields{"source": json.RawMessage(`[{"a":1}]`)})
	k.must("sql.load", fields{"source": json.RawMessage(`[{"b":"x"}]`)})
	k.must("sql.load", fields{"source": json.RawMessage(`[]`)})
}

func replaceWidens(d *database) {
	d.task().must("csv.load", d.loading("n,day,zip,later\n1,2026-01-02,02134,\n", "replace"))
	d.task().must("csv.load", d.loading("n,day,zip,later,added\n1.5,2026-01-02 10:20:30,12345,9,x\n2.5,2026-01-03 00:00:01,10,100,y\n", "replace"))
	d.want("SELECT * FROM t WHERE later < 10", "1.5|2026-01-02T10:20:30|12345|9|x")
	d.want("SELECT MAX(later) AS most FROM t", "100")

	d.task().must("csv.load", d.loading("n,day,zip,later,added\n3,2026-01-04,00501,1,z\n", "replace"))
	d.want("SELECT day, zip FROM t", "2026-01-04T00:00:00|00501")
	rows := json.RawMessage(`[{"n":1.5,"day":"2026-01-05","zip":7,"later":2.5,"added":null}]`)
	d.task().must("sql.load", fields{"source": rows, "table": "t", "if_exists": "replace"})
	d.task().must("csv.load", d.loading("zip\n007\n", "append"))
	d.want("SELECT day, zip, later FROM t ORDER BY zip", "∅|007|∅", "2026-01-05T00:00:00|7|2.5")
}

func renamedHeadingOverADefault(d *database) {
	d.sql("CREATE TABLE t (id int, amount decimal(8,2) DEFAULT 0, note varchar(9), copies int DEFAULT 1)")
	_ = d.task().fails("csv.load", d.loading("id,amt,note\n1,9.25,x\n", "replace"), `lack the column "amount"`, "change_columns: true")
	d.task().must("csv.load", d.loading("id,amount,note,added\n1,9.25,x,y\n", "replace"))
	d.want("SELECT amount, copies, added FROM t", "9.25|1|y")
}

// The first copy makes the table, so only later ones meet its types.
func copiesAgain(d *database) {
	const csv = "id,amount,flag,due,seen,zoned,code\n1,12.50,true,2026-03-04,2026-03-04 10:20:30,2026-03-04T10:20:30+02:00,007\n"
	d.task().must("csv.load", d.loading(csv, "fail"))
	for _, ifExists := range []string{"replace", "replace", "append"} {
		d.task().must("sql.load", fields{"source": fields{"connection": "db", "table": "t"}, "table": "copied", "if_exists": ifExists})
	}
	d.want("SELECT count(*) FROM copied c JOIN t ON c.zoned = t.zoned AND c.seen = t.seen AND c.amount = t.amount", "2")
}
