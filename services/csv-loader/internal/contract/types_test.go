package contract_test

import (
	"encoding/json"
	"strings"
)

// narrowTypes has types whose servers would store another value without a word.
func narrowTypes(d *database) {
	type column struct{ native, kept, changed string }
	columns := map[string][]column{
		"postgres": {
			{"interval year", "2 years", "1 year 2 mons"},
			{"interval year to month", "1 year 2 mons", "2 mons 10 days"},
			{"interval day", "10 days", "1 day 02:00:00"},
			{"interval day to hour", "1 day 20:00:00", "90 minutes"},
			{"interval minute", "10:20:00", "00:00:00.5"},
			{"numeric(5,2)[]", "{1.50,NULL}", "{1.5,1.005}"},
			{"time(0)[]", "{10:20:30}", "{10:20:30.5}"},
		},
		"mysql": {
			{"bit(64)", "18446744073709551615", "-1"},
			{"set('a','b')", "a,b", "3"},
			{"enum('a','b')", "b", "2"},
			{"year", "1969", "69"},
			{"binary(2)", `\x0001`, `\x01`},
		},
		"sqlite": {{"STRING", "100", "1e2"}},
		"iris":   {{"TIME", "10:20:30", "10:20:30.5"}},
	}[d.kind]
	if d.kind == "mysql" && !d.isMariaDB() {
		columns = append(columns, column{"json", "0.1", "1e-400"}, column{"json", "1e300", "1e400"}, column{"json", "1", "0.12345678901234567890"})
	}
	appending := func(value string) fields {
		return fields{"source": []fields{{"v": value}}, "table": "t", "if_exists": "append"}
	}
	for _, c := range columns {
		d.sql("CREATE TABLE t (v " + c.native + ")")
		d.task().must("sql.load", appending(c.kept))
		_ = d.task().fails("sql.load", appending(c.changed), `row 1, column "v"`, "would be rounded or cut")
		d.sql("DROP TABLE t")
	}
}

func declaredTypesDoNotRound(d *database) {
	loading := func(declared, value string) fields {
		return with(d.reshaping("n\n"+value+"\n"), "columns", fields{"n": declared})
	}
	for _, declared := range []string{"real", "float(53)", "double precision"} {
		d.task().must("csv.load", loading(declared, "0.30000000000000004"))
		d.want("SELECT n FROM t", "0.30000000000000004")
	}
	for _, declared := range []string{"float", "float(24)", "dec(5,2)", "fixed(5,2)", "numeric"} {
		_ = d.task().fails("csv.load", loading(declared, "0.123456789012"), "line 2", "rounded")
	}
}

func bitsAreNumbers(d *database) {
	d.sql("CREATE TABLE t (ready bit(1), mask bit(12))", "INSERT INTO t VALUES (0, 49)")
	d.wantText("a sensor", d.sensed("SELECT * FROM t"), `{"ready":0,"mask":49}`)
	d.want("SELECT * FROM t", "0|49")
	d.wantText("an export", d.exported("t"), "false,49")

	d.task().must("csv.load", d.loading("ready,mask\ntrue,4095\n", "append"))
	d.task().must("sql.merge", fields{"source": json.RawMessage(`[{"ready":false,"mask":1}]`), "table": "t", "keys": "mask"})
	_ = d.task().fails("csv.load", d.loading("ready,mask\ntrue,4096\n", "append"), "line 2", `"mask"`)
	_ = d.task().fails("csv.load", d.loading("ready,mask\n2,1\n", "append"), "line 2", `"ready"`)

	other := onPostgreSQL(d.T)
	k := other.task()
	k.Connections["source"] = d.uri
	k.must("sql.load", fields{"source": fields{"connection": "source", "table": "t"}, "table": "t"})
	other.want("SELECT * FROM t ORDER BY mask", "false|1", "false|49", "true|4095")
}

func singleBitIsANumber(d *database) {
	d.sql("CREATE TABLE t (ready bit(1), mask bit(4))", "INSERT INTO t VALUES (B'0', B'0101')")
	d.wantText("a sensor", d.sensed("SELECT * FROM t"), `{"ready":0,"mask":"0101"}`)
	d.task().must("sql.load", fields{"source": json.RawMessage(`[{"ready":true,"mask":"0011"}]`), "table": "t", "if_exists": "append"})
	d.task().must("sql.load", fields{"source": tableOf("t"), "table": "copied"})
	d.want("SELECT * FROM copied ORDER BY ready", "0|0101", "1|0011")
}

func zeroDates(d *database) {
	d.sql("CREATE TABLE s (id int, day date, at datetime(6))",
		"SET sql_mode = ''; INSERT INTO s VALUES (1, '2026-01-02', '2026-01-02'), (2, '0000-00-00', '0000-00-00')")
	for _, target := range []*database{d, onSQLite(d.T)} {
		k := target.task()
		k.Connections["source"] = d.uri
		copying := fields{"source": fields{"connection": "source", "table": "s"}, "table": "t"}
		err := k.fails("sql.load", copying, `row 2, column "day"`, "0000-00-00", "`nulls`")
		if strings.Contains(err.Error(), "sluice_") {
			d.Errorf("%v names a table of Sluice's own", err)
		}
		k.must("sql.load", with(copying, "nulls", []string{"0000-00-00", "0000-00-00 00:00:00"}))
		target.want("SELECT * FROM t ORDER BY id", "1|2026-01-02|2026-01-02T00:00:00", "2|∅|∅")
	}
}
