package contract_test

import (
	"encoding/json"
	"net/url"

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
