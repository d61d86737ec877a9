package contract_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// tableOf is a source that is a table of the task's own connection.
func tableOf(name string) fields { return fields{"connection": "db", "table": name} }

// sensed returns the row that a sensor finds for a query, as JSON.
func (d *database) sensed(query string) string {
	d.Helper()
	session, _ := d.wholeTable()
	statements, err := session.Syntax().Parse(&sqltext.Source{Text: query})
	if err != nil {
		d.Fatal(err)
	}
	var result sqldb.Result
	if _, err := session.FirstRow(d.Context(), statements[0], &result); err != nil {
		d.Fatal(err)
	}
	row, _ := result.OnlyRow()
	return string(row)
}

// exported returns the lines of a table's CSV file, less the header, with spaces between them.
func (d *database) exported(table string) string {
	d.Helper()
	path := filepath.Join(d.TempDir(), "out.csv")
	d.task().must("csv.export", fields{"source": tableOf(table), "path": path})
	text, err := os.ReadFile(path)
	if err != nil {
		d.Fatal(err)
	}
	_, body, _ := strings.Cut(string(text), "\n")
	return strings.Join(strings.Fields(body), " ")
}

func (d *database) wantText(what, got, want string) {
	d.Helper()
	if got != want {
		d.Errorf("%s\n got: %s\nwant: %s", what, got, want)
	}
}

func codesAreRefused(d *database) {
	d.task().must("csv.load", d.loading("code,name\n7,Seven\n", "fail"))
	d.task().must("csv.load", with(d.loading("code,name\n8,Eight\n007,Bond\n", "fail"), "table", "codes"))
	other := onSQLite(d.T)
	other.task().must("csv.load", other.loading("code,name\n8,Eight\n007,Bond\n", "fail"))
	listed := json.RawMessage(`[{"code":"8","name":"Eight"},{"code":"007","name":"Bond"}]`)
	for _, source := range []any{tableOf("codes"), fields{"connection": "other", "table": "t"}, listed} {
		writing := fields{"source": source, "table": "t"}
		for _, write := range []struct {
			typeName string
			fields   fields
		}{
			{"sql.load", with(writing, "if_exists", "append")},
			{"sql.load", with(writing, "if_exists", "replace")},
			{"sql.load", with(writing, "replace_where", "code > 0")},
			{"sql.merge", with(writing, "keys", "code")},
		} {
			k := d.task()
			k.Connections["other"] = other.uri
			_ = k.fails(write.typeName, write.fields, `row 2, column "code"`, "007", "looks like a code", "`columns`")
		}
	}
	_ = d.task().fails("csv.load", d.loading("code,name\n02134,Allston\n", "append"), "line 2", "looks like a code")
	d.want("SELECT * FROM t", "7|Seven")

	asInput := d.task().must("sql", fields{"inputs": fields{"given": listed}, "sql": "SELECT code FROM {{ given }} WHERE name = 'Bond'"})
	d.wantText("an input", strings.Join(d.cells(asInput), " "), "007")

	d.task().must("sql.merge", fields{"source": listed, "table": "t", "keys": "code", "columns": fields{"code": "integer"}})
	d.want("SELECT * FROM t ORDER BY code", "7|Bond", "8|Eight")
}

// Declaring a column as text must never be what lets 007 become 7.
func declaredTextStaysText(d *database) {
	d.sql("CREATE TABLE t (code integer NOT NULL)", "INSERT INTO t VALUES (8)")
	asText := func(ifExists string) fields {
		return with(d.loading("code\n007\n", ifExists), "columns", fields{"code": "text"})
	}
	_ = d.task().fails("csv.load", asText("append"), "line 2", "looks like a code")
	if d.kind != "postgres" { // which alone can retype a column and keep its constraints
		_ = d.task().fails("csv.load", asText("replace"), "line 2", "looks like a code")
		return
	}
	d.task().must("csv.load", asText("replace"))
	d.want("SELECT code FROM t", "007")
}

func floatsKeepTheirDigits(d *database) {
	single := map[string]string{"postgres": "real", "mysql": "float", "sqlserver": "real"}[d.kind]
	if single == "" {
		single = "double"
	}
	d.sql("CREATE TABLE t (f "+single+")", "INSERT INTO t VALUES (1234567.5)")
	d.task().must("sql.transform", fields{"sql": "SELECT f FROM t", "table": "made"})
	d.task().must("sql.load", fields{"source": tableOf("made"), "table": "copied"})
	d.want("SELECT f * 2 AS twice FROM copied", "2469135")
	d.wantText("an export", d.exported("t"), "1234567.5")

	var output struct{ Rows []struct{ F float64 } }
	var sensed struct{ F float64 }
	_ = json.Unmarshal([]byte(d.sql("SELECT f FROM t")), &output)
	_ = json.Unmarshal([]byte(d.sensed("SELECT f FROM t")), &sensed)
	if len(output.Rows) != 1 || output.Rows[0].F != 1234567.5 || sensed.F != 1234567.5 {
		d.Errorf("the output has %v, and a sensor finds %v", output.Rows, sensed.F)
	}
}

func mergeKeysAreExact(d *database) {
	merging := func(rows string) fields { return fields{"source": json.RawMessage(rows), "table": "t", "keys": "k"} }
	d.task().must("sql.merge", merging(`[{"k":"web","v":1},{"k":"","v":2}]`))
	d.task().must("sql.merge", merging(`[{"k":"web ","v":3},{"k":"WEB","v":4},{"k":"wéb","v":5},{"k":" ","v":6}]`))
	d.task().must("sql.merge", merging(`[{"k":"web ","v":7},{"k":"web","v":8},{"k":"Web","v":9}]`))
	d.task().must("sql.merge", with(merging(`[{"k":"web  ","v":10}]`), "on_conflict", "fail"))
	d.task().must("sql.merge", with(merging(`[{"k":"WEB ","v":11},{"k":"WEB","v":0}]`), "on_conflict", "ignore"))
	_ = d.task().fails("sql.merge", merging(`[{"k":"A ","v":0},{"k":"A","v":0},{"k":"A ","v":0}]`), rowdata.Mark("A "), "more than once")
	d.want("SELECT k, v FROM t ORDER BY v", "|2", "WEB|4", "wéb|5", " |6", "web |7", "web|8", "Web|9", "web  |10", "WEB |11")
}

func sourcesAreAdapted(d *database) {
	d.sql("CREATE TABLE s (ident varchar(5), amount varchar(5))", "INSERT INTO s VALUES ('01', 'n/a')", "INSERT INTO s VALUES ('02', '2.5')")
	listed := json.RawMessage(`[{"ident":"01","amount":"n/a"},{"ident":"02","amount":"2.5"}]`)
	for _, source := range []any{tableOf("s"), listed} {
		adapting := fields{
			"source": source, "table": "t", "nulls": []string{"n/a"}, "rename": fields{"ident": "id"}, "columns": fields{"id": "integer", "amount": "decimal"},
		}
		for typeName, f := range map[string]fields{"sql.load": adapting, "sql.merge": with(adapting, "keys", "id")} {
			_ = d.task().fails(typeName, with(f, "nulls", []string{}), `row 1, column "amount"`, "`nulls`")
			_ = d.task().fails(typeName, with(f, "rename", fields{"idnet": "id"}), "`rename` names", "ident")
			d.task().must(typeName, f)
			d.want("SELECT id + 1 AS later, amount FROM t ORDER BY id", "2|∅", "3|2.5")
			d.sql("DROP TABLE t")
		}
	}
}

func inputNamesTheRemedy(d *database) {
	inputs := fields{"given": json.RawMessage(`[{"note":"a\u0000b"}]`)}
	_ = d.task().fails("sql", fields{"inputs": inputs, "sql": "SELECT * FROM {{ given }}"}, `row 1, column "note"`, "keys of sql.load")
}

func refusalsNameTheRemedy(d *database) {
	loading := func(rows string) fields {
		return fields{"source": json.RawMessage(rows), "table": "t", "if_exists": "replace", "change_columns": true}
	}
	withNUL := loading(`[{"note":"a"},{"note":"a\u0000b"}]`)
	_ = d.task().fails("sql.load", withNUL, `row 2, column "note"`, "NUL", "`bytes`")
	d.task().must("sql.load", with(withNUL, "columns", fields{"note": "bytes"}))
	d.wantText("bytes", d.exported("t"), `\x61 \x610062`)

	merging := func(rows string) fields { return fields{"source": json.RawMessage(rows), "table": "m", "keys": "k"} }
	_ = d.task().fails("sql.merge", merging(`[{"k":"a"},{"k":null}]`), "row 2", "(k = NULL)", "leave such rows out")
	d.task().must("sql.merge", merging(`[{"k":"a","v":1}]`))
	_ = d.task().fails("sql.merge", merging(`[{"k":"a","w":2}]`), `no column "w"`, "`rename`")
	d.task().must("sql.merge", with(merging(`[{"k":"a","w":2}]`), "rename", fields{"w": "v"}))
	d.want("SELECT * FROM m", "a|2")

	// Each database takes an odd name, or else says how to change it.
	for name, isRefused := range map[string]bool{"Name": d.kind != "postgres", "like 👍": d.kind == "mysql", "ends ": d.kind == "mysql"} {
		odd := loading(`[{"name":1,"` + name + `":2}]`)
		if isRefused {
			_ = d.task().fails("sql.load", odd, name, "`rename`")
			odd["rename"] = fields{name: "other"}
		}
		d.task().must("sql.load", odd)
		d.want("SELECT * FROM t", "1|2")
	}
}
