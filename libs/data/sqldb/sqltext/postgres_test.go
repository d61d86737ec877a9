package sqltext

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// parse puts a value at each @ of sql, and as a name at each #.
func parse(sql string, v template.Value) ([]*Statement, error) {
	var segments []template.Segment
	for {
		at := strings.IndexAny(sql, "@#")
		if at < 0 {
			break
		}
		hole := template.Segment{Kind: template.Data, Value: v}
		if sql[at] == '#' {
			hole.Kind = template.Identifier
			hole.Text, _ = v.(string)
		}
		segments = append(segments, template.Segment{Text: sql[:at]}, hole)
		sql = sql[at+1:]
	}
	params := template.NewDict()
	params.Set("p", v)
	source, err := NewSource("sql", append(segments, template.Segment{Text: sql}), params)
	if err != nil {
		return nil, err
	}
	return PostgreSQL.Parse(source)
}

func TestStatementsAreCutOnlyAtTheirOwnSemicolons(t *testing.T) {
	for _, want := range [][]string{
		{"SELECT 1", " SELECT 2"},
		{`SELECT ';', ";", E'\';', $$;$$, $a$ $$; $a$ /* ; /* ; */ ; */ x`, " -- ;\nSELECT a$$"},
		{"CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)", " SELECT 3"},
		{"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END", " SELECT 3"},
		{"SELECT E'a'\n'\\';'", " SELECT x::int, a[1:n], a[:n]"},
	} {
		statements, err := parse(";"+strings.Join(want, ";")+";; -- the end", nil)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range statements {
			got = append(got, s.SQL)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestValuesAreBoundWhereAStatementTakesParameters(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT @, :p::text, '@' -- @":  "SELECT $1, $2::text, 'it''s'",
		"(SELECT 1) UNION SELECT f(@)":  "(SELECT 1) UNION SELECT f($1)",
		"update t set a=:p where b = @": "update t set a= $1 where b = $2",
		"SET search_path = @":           "",
		"CREATE VIEW v AS SELECT @":     "",
	} {
		statements, err := parse(sql, "it's")
		if err != nil {
			t.Fatal(err)
		}
		if got := statements[0].Bound.SQL; got != want {
			t.Errorf("%s: bound as %q, want %q", sql, got, want)
		}
	}
}

func TestAStatementsKindIsThatOfItsMainPart(t *testing.T) {
	type kind struct{ isQuery, controlsTransaction bool }
	query, control, command := kind{isQuery: true}, kind{controlsTransaction: true}, kind{}
	for sql, want := range map[string]kind{
		"WITH update AS (UPDATE t SET a = 1 RETURNING a) SELECT * FROM update": query,
		"WITH w AS (SELECT 1) INSERT INTO t SELECT * FROM w":                   command,
		"WITH w AS (SELECT 1) (TABLE w) FOR UPDATE":                            query,

		"BEGIN NOT DEFERRABLE": control, "ABORT": control, "PREPARE TRANSACTION @": control,
		"ROLLBACK WORK TO s": command, "PREPARE p AS SELECT @": command,
	} {
		if statements, err := parse(sql, "x"); err != nil || (kind{statements[0].IsQuery(), statements[0].ControlsTransaction()}) != want {
			t.Errorf("%s: got %v, %v; want kind %v", sql, statements, err, want)
		}
	}
}

func TestRedactedHoldsNoValueOrString(t *testing.T) {
	statements, err := parse(`ALTER ROLE "a@" /* secret */ PASSWORD 'secret' VALID UNTIL @`, "secret")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := statements[0].Redacted, `ALTER ROLE "a?" PASSWORD ? VALID UNTIL ?`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnsafePlacesAreRefused(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1,\n  'open":           "line 2, column 3: this quote is never closed",
		"SELECT 1 /* /* */":            "comment is never closed",
		"SELECT * FROM sales_@":        "| identifier",
		"SELECT 1@":                    "part of a word",
		`SELECT E'\@'`:                 "backslash",
		"SELECT E'a'\n@":               "beside a quoted string",
		"SELECT @\n'a'":                "beside a quoted string",
		"SELECT ''@''":                 "beside a quoted string",
		"SELECT X'@'":                  "letters and digits",
		`SELECT U&"@"`:                 "letters and digits",
		"SELECT 1e'@'":                 "put a space",
		"SELECT a FROM t ORDER BY @":   "sort nothing",
		"TABLE t ORDER BY a, @ DESC":   "sort nothing",
		"SELECT $1, @":                 ":name",
		"SELECT :q":                    `has no "q"`,
		"DO @":                         "cannot stand for code",
		"DO $$@$$":                     "cannot stand for code",
		"DO E'BEGIN PERFORM @; END'":   "dollar quotes",
		"DO $$ BEGIN EXECUTE @; END$$": "cannot stand for code",
		"COPY t FROM PROGRAM 'cat @'":  "shell command",
		"COPY t FROM STDIN":            "csv.load",

		"DO $$ BEGIN EXECUTE format('SELECT @'); END $$":                    "%L",
		"DO $$ DECLARE q text := 'SELECT ''@'''; BEGIN EXECUTE q; END $$":   "USING",
		"DO $$ print('@') $$ LANGUAGE plpython3u":                           "SQL or PL/pgSQL",
		"CREATE FUNCTION f() RETURNS text LANGUAGE plperl AS $$return @;$$": "SQL or PL/pgSQL",
	} {
		if _, err := parse(sql, "it's"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", sql, err, want)
		}
	}
}

func TestValuesThatWouldNotSurviveAreRefused(t *testing.T) {
	for _, c := range []struct {
		sql   string
		value template.Value
		want  string
	}{
		{"SELECT @", "a\x00b", "NUL"},
		{"SELECT '@'", "a\xffb", "UTF-8"},
		{"SELECT '@'", nil, "none"},
		{"SELECT #", "", "empty"},
		{"SELECT #", strings.Repeat("é", 32), "cut it to 63"},
		{`SELECT "a@"`, strings.Repeat("x", 63), "cut it to 63"},
	} {
		if _, err := parse(c.sql, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error with %q", c.sql, err, c.want)
		}
	}
}

func TestNamesReadAsAQueryWouldRead(t *testing.T) {
	for text, want := range map[string]Name{
		"Sales": {Table: "sales"}, `Demo."Sales"`: {"demo", "Sales"}, "Sales 2026": {Table: "Sales 2026"}, `"a.""b"`: {Table: `a."b`},
	} {
		got, err := PostgreSQL.ParseName(text)
		again, _ := PostgreSQL.ParseName(got.String())
		if err != nil || got != want || again != want {
			t.Errorf("%s: got %v and then %v (%v), want %v", text, got, again, err, want)
		}
	}
}

// shape is what a value must not change: the tokens of each statement, less the content of quotes.
func shape(t *testing.T, statements []*Statement) (parts []string) {
	for _, s := range statements {
		for _, form := range []Form{s.Form, s.Bound} {
			tokens, err := PostgreSQL.lex(form.SQL, 0, 0)
			if err != nil {
				t.Fatalf("%q: %v", form.SQL, err)
			}
			for _, token := range tokens {
				switch {
				case token.isString():
					parts = append(parts, "string")
				case token.kind == quotedName:
					parts = append(parts, "name")
				default:
					parts = append(parts, token.text)
				}
			}
		}
	}
	return parts
}

func FuzzAValueNeverChangesTheStructure(f *testing.F) {
	for _, sql := range []string{
		"SELECT @, '@', E'a\\\\@', $t$@$t$, \"@\", #, a_#, :p /* @ */ -- @\n, 1; SET a = @",
		"DO $$ BEGIN EXECUTE 'SELECT ''@'''; PERFORM @; END $$",
		"SELECT 'a'\n'@', U&#, 1-@",
	} {
		f.Add(sql, `'; --\' $t$ $$ "*/`+"\n")
	}
	f.Fuzz(func(t *testing.T, sql, value string) {
		if strings.Contains(sql, "#") && strings.Contains(value, ".") {
			value = strings.ReplaceAll(value, ".", "") // a name may have several parts
		}
		harmless, harmlessErr := parse(sql, "x")
		hostile, err := parse(sql, value)
		if err != nil || harmlessErr != nil {
			return
		}
		if got, want := shape(t, hostile), shape(t, harmless); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
