package contract_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

func errorsMarkValues(d *database) {
	const value = `it's "PRIVATE" » PRIVATE`
	const cell = `"it's ""PRIVATE"" » PRIVATE"`
	d.sql("CREATE TABLE t (code varchar(40) UNIQUE, age int NOT NULL, born date)", "INSERT INTO t (code, age) VALUES ({{ '"+strings.ReplaceAll(value, "'", `\'`)+"' }}, 1)")
	rows := func(text string) json.RawMessage {
		quoted, _ := json.Marshal(value)
		return json.RawMessage(strings.ReplaceAll(text, "?", string(quoted)))
	}
	failures := map[string][]fields{
		"csv.load": {
			d.loading("code,age\n"+cell+",2\n", "append"),
			d.loading("code,age\nother PRIVATE,\nmore,3\n", "append"),
			d.loading("code,age\na,1\nb,"+cell+"\n", "append"),
			d.loading("code,age\na,1\nPRIVATE,2,3\n", "append"),
		},
		"sql.merge": {
			{"source": rows(`[{"code":?,"age":1}]`), "table": "t", "keys": "code", "on_conflict": "fail"},
			{"source": rows(`[{"code":"a","age":1,"born":?}]`), "table": "t", "keys": "code"},
		},
		"sql": {{"sql": "INSERT INTO t SELECT * FROM t"}, {"sql": "SELECT 1 FROM t WHERE 1 = 1 1 'PRIVATE'"}},
	}
	if d.kind != "sqlite" { // which keeps text in any column
		failures["sql"] = append(failures["sql"], fields{"sql": "INSERT INTO t (age) SELECT code FROM t"}, fields{"sql": "UPDATE t SET born = CAST(code AS date)"})
	}
	own := map[string][]string{
		"postgres": {"DO $$ BEGIN RAISE unique_violation USING MESSAGE = (SELECT code FROM t), HINT = 'PRIVATE'; END $$", "SELECT code::json FROM t", "SELECT code::int[] FROM t"},
		"mysql":    {"SIGNAL SQLSTATE '42000' SET MESSAGE_TEXT = 'PRIVATE'", "UPDATE t SET age = code + 1"},
		"sqlite":   {"SELECT json_extract('{}', code) FROM t", "CREATE TRIGGER no BEFORE DELETE ON t BEGIN SELECT RAISE(ABORT, 'PRIVATE'); END; DELETE FROM t"},
	}
	for _, sql := range own[d.kind] {
		failures["sql"] = append(failures["sql"], fields{"sql": sql})
	}
	for typeName, all := range failures {
		for _, f := range all {
			err := d.task().fails(typeName, f)
			if strings.Contains(rowdata.Omit(err.Error()), "PRIVATE") {
				d.Errorf("an alert would quote a value of: %v", err)
			}
		}
	}
}

func transformLogsNoValues(d *database) {
	d.task().must("csv.load", d.loading("id,name\n1,PRIVATE\n", "fail"))
	k := d.task()
	k.must("sql.transform", fields{"sql": "SELECT name, 'PRIVATE' AS written, {{ 'PRIVATE' }} AS given FROM t"})
	if strings.Contains(k.Log(), "PRIVATE") || !strings.Contains(k.Log(), "Stored 1 row") {
		d.Errorf("the log is %s", k.Log())
	}
}

func TestPostgreSQLEndsTheSessionOfAVanishedExecutor(t *testing.T) {
	d := open(t, "postgres", pgtest.NewDatabase(t))
	for range 2 { // the second has a reused connection
		// Over a Unix socket the settings read as 0, so it is their source that shows.
		d.want(`SELECT count(*) AS n FROM pg_settings WHERE name LIKE 'tcp\_%' AND source = 'session'`, "4")
	}
}
