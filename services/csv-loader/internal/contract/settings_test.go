package contract_test

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/google/uuid"
)

// newAccount makes a role or a user that may only sign in, and returns its name and the database as it sees it.
func (d *database) newAccount() (string, *database) {
	name := "user_" + uuid.NewString()[:8]
	if d.kind == "postgres" {
		d.sql("CREATE ROLE " + name + " LOGIN PASSWORD 'secret'")
	} else {
		d.sql("CREATE USER " + name + " IDENTIFIED BY 'secret'")
	}
	address, err := url.Parse(d.uri)
	if err != nil {
		d.Fatal(err)
	}
	address.User = url.UserPassword(name, "secret")
	return name, open(d.T, d.kind, address.String())
}

func roleSettings(d *database) {
	d.sql(`CREATE TABLE s (f float8, r real, span interval, raw bytea, day date, at timestamptz, list text[], note text);
		INSERT INTO s VALUES (0.1::float8 + 0.2, 1234567.5, '1 day -2 hours', '\x00ff5c', '2026-03-04', '2026-03-04 10:20:30Z', ARRAY[NULL, 'a'], 'é\');
		CREATE TABLE t (LIKE s)`)
	role, odd := d.newAccount()
	d.sql("ALTER ROLE " + role + " SUPERUSER")
	for _, setting := range []string{
		"extra_float_digits = 0", "IntervalStyle = sql_standard", "bytea_output = escape", "DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kolkata'",
		"array_nulls = off", "client_encoding = LATIN1", "standard_conforming_strings = off",
	} {
		d.sql("ALTER ROLE " + role + " SET " + setting)
	}
	const want = `0.30000000000000004,1234567.5,1 day -02:00:00,\x00ff5c,2026-03-04,2026-03-04 15:50:30+05:30,"{NULL,a}",é\`
	for _, earlierTask := range []string{"SELECT 1", "RESET ALL", "SET extra_float_digits = -3; SET bytea_output = escape; SET DateStyle = German"} {
		odd.sql(earlierTask) // whose connection the next task reuses
		odd.wantText("an export", odd.exported("s"), want)
		odd.want("SELECT f, span, raw, day FROM s", `0.30000000000000004|1 day -02:00:00|\x00ff5c|2026-03-04`)
		for _, uris := range [][2]string{{odd.uri, d.uri}, {d.uri, odd.uri}} {
			k := odd.task()
			k.Connections = map[string]string{"source": uris[0], "db": uris[1]}
			k.must("sql.load", fields{"source": fields{"connection": "source", "table": "s"}, "table": "t", "if_exists": "replace"})
			d.want("SELECT count(*) FROM s, t WHERE s::text = t::text", "1")
		}
	}
}

func globalSettings(d *database) {
	d.sql("CREATE TABLE s (id int PRIMARY KEY, code char(4), note varchar(4), at timestamp NULL)",
		"INSERT INTO s VALUES (1, 'a', '', '2026-03-04 10:20:30'), (2, 'b', NULL, NULL)")
	modes := "PAD_CHAR_TO_FULL_LENGTH"
	if d.isMariaDB() {
		modes += ",EMPTY_STRING_IS_NULL"
	}
	d.setGlobal("sql_mode", "'"+modes+"'")
	d.setGlobal("time_zone", "'+05:30'")
	d.setGlobal("explicit_defaults_for_timestamp", "OFF")
	d.setGlobal("sql_select_limit", "1")

	copying := fields{"source": tableOf("s"), "table": "t", "if_exists": "replace"}
	d.task().must("sql.load", copying)
	d.task().must("sql.merge", fields{"source": tableOf("s"), "table": "merged", "keys": "id"})
	d.task().must("sql.load", fields{"source": json.RawMessage(`[{"id":1}]`), "table": "reshaped"})
	d.task().must("sql.load", with(copying, "table", "reshaped"))
	d.task().must("sql.transform", fields{"sql": "SELECT * FROM s", "table": "made"})
	for _, table := range []string{"s", "t", "merged", "reshaped", "made"} {
		d.want("SELECT id, code, note, UNIX_TIMESTAMP(at) AS at FROM "+table+" ORDER BY id", "1|a||1772619630", "2|b|∅|∅")
	}
	d.wantText("an export", d.exported("s"), `1,a,"",2026-03-04 10:20:30+00:00 2,b,,`)
}

func sqlModeIsKept(d *database) {
	d.setGlobal("sql_mode", "'ERROR_FOR_DIVISION_BY_ZERO,ONLY_FULL_GROUP_BY,PIPES_AS_CONCAT'")
	d.sql("CREATE TABLE t (n int, m int)")
	_ = d.task().fails("sql", fields{"sql": "INSERT INTO t VALUES (1 / 0, 1)"}, "Division by 0")
	_ = d.task().fails("sql", fields{"sql": "SELECT m FROM t GROUP BY n"}, "GROUP BY")
	_ = d.task().fails("sql", fields{"sql": "INSERT INTO t VALUES (1e10, 1)"}, "Out of range")
	d.want("SELECT 'a' || 'b' AS joined", "ab")
}

func transformKeepsCollation(d *database) {
	d.sql("CREATE TABLE s (loose varchar(9) COLLATE utf8mb4_general_ci, exact varchar(9) COLLATE utf8mb4_bin)", "INSERT INTO s VALUES ('Web', 'Web')")
	d.task().must("sql.load", fields{"source": json.RawMessage(`[{"loose":"a"}]`), "table": "reshaped"})
	for _, table := range []string{"t", "t", "reshaped"} {
		d.task().must("sql.transform", fields{"sql": "SELECT loose, exact, CONCAT(loose, 's') AS derived, 'Web' AS written FROM s", "table": table})
		d.want("SELECT loose = 'web' AS a, exact = 'web' AS b, derived = 'webs' AS c, written = 'web' AS d FROM "+table, "1|0|1|1")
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
