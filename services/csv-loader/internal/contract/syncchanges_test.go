package contract_test

import (
	"fmt"
	"time"
)

func syncOfAFutureNumber(d *database) {
	d.sql("CREATE TABLE orders (id bigint PRIMARY KEY, name varchar(9), at bigint)",
		"INSERT INTO orders VALUES (1, 'a', 1700000000000)", "INSERT INTO orders VALUES (4000000000, 'future', 4000000000000)")
	d.wantSync(syncing(nil), "2 0 0 = 2")
	d.sql(fmt.Sprintf("UPDATE orders SET name = 'A', at = %d WHERE id = 1", time.Now().UnixMilli()))
	d.wantSync(syncing(nil), "0 1 0 = 2")

	d.sql("UPDATE orders SET id = 3999000000 WHERE id = 1")
	byID := syncing(fields{"watermark": "id", "table": "u"}) // a key is no time, however large
	d.wantSync(byID, "2 0 0 = 2")
	d.wantSync(byID, "0 0 0 = 2", "Read 1 row")
}

func syncPastAPlaceholder(d *database) {
	d.sql("CREATE TABLE orders (id bigint PRIMARY KEY, at bigint)",
		"INSERT INTO orders VALUES (1, 20260301)", "INSERT INTO orders VALUES (999999999, 99991231)")
	byDay, byID := syncing(nil), syncing(fields{"watermark": "id", "table": "u"})
	d.wantSync(byDay, "2 0 0 = 2")
	d.wantSync(byID, "2 0 0 = 2")
	d.sql("INSERT INTO orders VALUES (2, 20260302)")
	d.wantSync(byDay, "1 0 0 = 3")
	d.wantSync(byID, "1 0 0 = 3")
}

func syncOfMixedSpellings(d *database) {
	for _, c := range []struct{ first, later string }{
		{"2026-03-01T10:00:00", "2026-03-01 15:00:00"},
		{"2026-03-01T10:00:00+02:00", "2026-03-01T07:00:00-05:00"},
		{"2026-03-01T10:00:00Z", "2026-02-28T23:00:00-12:00"},
		{"2026-03-01 10:00:00", "0000-00-00"},
	} {
		d.sql("DROP TABLE IF EXISTS orders", "DROP TABLE IF EXISTS t", "CREATE TABLE orders (id int PRIMARY KEY, at varchar(30))",
			"INSERT INTO orders VALUES (1, '"+c.first+"')")
		d.wantSync(syncing(nil), "1 0 0 = 1")
		d.sql("INSERT INTO orders VALUES (2, '" + c.later + "')")
		d.wantSync(syncing(nil), "1 0 0 = 2")
	}
	if d.kind != "sqlite" {
		return
	}
	d.sql("DROP TABLE orders", "CREATE TABLE orders (id int PRIMARY KEY, at datetime)", "INSERT INTO orders VALUES (1, '2026-03-01T10:00:00')")
	ids := syncing(fields{"table": "u", "source": fields{"connection": "db", "table": "orders", "columns": "id"}})
	d.wantSync(ids, "1 0 0 = 1")
	d.sql("INSERT INTO orders VALUES (2, '2026-03-01 15:00:00'), (3, 1772400000)")
	d.wantSync(ids, "2 0 0 = 3")
}

func syncStartsHistory(d *database) {
	d.orders("1 a 01:00", "2 b 10:00")
	d.wantSync(syncing(nil), "2 0 0 = 2")
	d.wantSync(syncing(fields{"history": true}), "0 0 0 = 2")
	d.want("SELECT id FROM t WHERE "+d.quote("_valid_from")+" IS NOT NULL ORDER BY id", "1", "2")
}

func syncOfAnothersCopy(d *database) {
	d.orders("1 eu 01:00", "2 us 10:00")
	region := func(name string) fields {
		return syncing(fields{"deletes": "remove", "source": fields{"connection": "db", "table": "orders", "where": "name = '" + name + "'"}})
	}
	named := func(name string) task {
		k := d.task()
		k.ID.Task = name
		return k
	}
	item := named("first")
	item.ID.Item = 0
	item.wantSync(region("eu"), "1 0 0 = 1")
	item.ID.Item = 1
	_ = item.fails("sql.sync", region("us"), "another source")
	_ = named("second").fails("sql.sync", region("us"), "another source", "task first")
	d.want(copied, "1|eu")

	named("renamed").wantSync(region("eu"), "0 0 0 = 1")
	named("renamed").wantSync(region("us"), "1 0 1 = 1")
	d.sql("DROP TABLE t")
	named("second").wantSync(region("eu"), "1 0 0 = 1")

	twin := d.task()
	twin.Connections["twin"] = d.uri
	_ = twin.fails("sql.sync", syncing(fields{"connection": "twin", "table": "orders"}), "its own copy")
}

func syncOfChangedKeys(d *database) {
	d.orders("1 a 01:00", "2 a 10:00")
	d.wantSync(syncing(nil), "2 0 0 = 2")
	d.sql("DELETE FROM orders WHERE id = 2")
	_ = d.task().fails("sql.sync", syncing(fields{"keys": "name"}), "NULL or repeated")
	_ = d.task().fails("sql.sync", syncing(fields{"source": fields{"connection": "db", "table": "orders", "columns": "name"}}), `leaves out "id"`)

	renamed := fields{"connection": "db", "sql": "SELECT id AS code, name, at FROM orders"}
	_ = d.task().fails("sql.sync", syncing(fields{"source": renamed}), "no longer a primary key")
	_ = d.task().fails("sql.sync", syncing(fields{"source": renamed, "keys": "code"}), "NULL or repeated", "`rename`")
	d.wantSync(syncing(fields{"source": renamed, "keys": "code", "rename": fields{"code": "id"}}), "0 0 0 = 2")
	d.want(copied, "1|a", "2|a")
}

func syncOfALostColumn(d *database) {
	d.orders("1 a 01:00", "2 b 10:00")
	d.wantSync(syncing(nil), "2 0 0 = 2")
	d.sql("ALTER TABLE t DROP COLUMN name")
	d.wantSync(syncing(nil), "0 2 0 = 2", "lost a column")
	d.want(copied, "1|a", "2|b")
}

func syncCountsRevivedRows(d *database) {
	d.orders("1 a 01:00", "2 b 10:00")
	marking := syncing(fields{"deletes": "mark"})
	d.wantSync(marking, "2 0 0 = 2")
	d.sql("DELETE FROM orders WHERE id = 1")
	d.wantSync(marking, "0 0 1 = 1")
	d.wantSync(syncing(nil), "0 0 0 = 1")
	d.addOrders("1 a 11:00")
	d.wantSync(syncing(nil), "0 1 0 = 2")
}

func syncOfInheritedRows(d *database) {
	d.orders("1 a 01:00")
	d.sql("CREATE TABLE heir () INHERITS (orders)", "INSERT INTO heir VALUES (1, 'b', NULL)")
	d.wantSync(syncing(nil), "2 0 0 = 2", "no primary key")
	_ = d.task().fails("sql.sync", syncing(fields{"keys": "id"}), "more than once")

	d.sql("DROP TABLE t, heir, orders", "CREATE TABLE orders (id int PRIMARY KEY, at int) PARTITION BY RANGE (id)",
		"CREATE TABLE part PARTITION OF orders DEFAULT", "INSERT INTO orders VALUES (1, 1)")
	d.wantSync(syncing(nil), "1 0 0 = 1")
	d.wantSync(syncing(nil), "0 0 0 = 1", "Read 1 row")
}
