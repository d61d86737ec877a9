package airflowexport_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/compat/airflowexport"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/variable"
)

var formats = []string{airflowexport.JSON, airflowexport.YAML, airflowexport.Env}

// saved returns a sample as different editors would save it.
func saved(t testing.TB, name string) [][]byte {
	file, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(string(file), "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(windows))
	return [][]byte{file, []byte("\uFEFF" + windows), wide}
}

func TestEachFormatGivesTheSameConnections(t *testing.T) {
	want := []connection.Connection{
		{ID: "mail", Type: "smtp", Host: "mail.example.test"},
		{
			ID: "warehouse", Type: "postgres", Host: "db.example.test", Port: 5432, Login: "etl", Password: "p@ss #$é", Schema: "sales",
			Extra: map[string]string{"max_connections": "5"},
		},
	}
	for _, format := range formats {
		for _, file := range saved(t, "connections."+format) {
			got, err := airflowexport.Connections(format, file)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: %v\n%s", format, err, diff)
			}
		}
	}
}

func TestPasswordsStayAsTheyWereTyped(t *testing.T) {
	for _, c := range [][3]string{
		{"yaml", "a: {conn_type: x, password: 007}", "007"},
		{"yaml", "a: {conn_type: x, password: 1e3, extra: {n: 1}}", "1e3"},
		{"yaml", "---\nb: &b {conn_type: x, password: true}\na: {<<: *b, host: h}\n---\n", "true"},
		{"yaml", "a: x://u:p@h", "p"},
		{"env", "# ours\nexport AIRFLOW_CONN_A = 'x://u:$p@h' # the one", "$p"},
		{"env", `a="x://u:p@h"`, "p"},
		{"env", `a=x://u:p@h  # the one`, "p"},
		{"env", `a={"conn_type": "x", "password": "p #q"}`, "p #q"},
	} {
		got, err := airflowexport.Connections(c[0], []byte(c[1]))
		if err != nil || got[len(got)-1].ID != "a" || got[len(got)-1].Password != c[2] {
			t.Errorf("%s gives %+v, %v", c[1], got, err)
		}
	}
}

func TestAFaultNamesItsLineAndNoPassword(t *testing.T) {
	for _, c := range [][3]string{
		{"json", "{\n\"a\": {\"password\": hunter2}}", "line 2: this is not valid JSON"},
		{"json", `[{"password": "hunter2"}]`, "line 1: expected one object"},
		{"json", "{\"a\": \"x://h\",\n\"a\": \"x://u:hunter2@h\"}", `line 2: "a" is also on line 1`},
		{"json", "{\"a\": {\"password\": \"hunter2\"},\n\"b\": null}", "line 1: connection \"a\": conn_type is missing\nline 2: connection \"b\": expected"},
		{"json", `{"a": {"conn_type": " "}}`, "conn_type is missing"},
		{"json", " \n", "the file is empty"},
		{"yaml", "a:\n  password: *hunter2", "line 2: there is no anchor"},
		{"yaml", "a:\n  password: !hunter2", "line 2: YAML tags are not read"},
		{"yaml", "a:\n  password: &hunter2\n  host: h", "line 2: put quotes around"},
		{"yaml", "a:\n  password: hunter2\n  password: other", "line 3: \"password\" is given twice"},
		{"yaml", "a:\n  password: !hun^ter2", "line 2: "},
		{"yaml", "a: &a {extra: *a}", "is inside the value"},
		{"env", "a=x://h\nx://u:hunter2@h?b=c", "line 2: a connection's id is"},
		{"env", "hunter2", "line 1: expected id=URI"},
		{"env", "a=x://u:hunter2/@h", `line 1: connection "a": not a URI`},
		{"env", "a=x://u:hunter2@h?max_connections=1.5", `line 1: connection "a": max_connections`},
		{"env", "a=x://h\nb=x://u:hunter2\xe9@h", "line 2: this is not UTF-8"},
		{"env", "\uFEFFb=x://u:hunter2\xe9@h", "line 1: this is not UTF-8"},
	} {
		got, err := airflowexport.Connections(c[0], []byte(c[1]))
		if text := fmt.Sprint(err); got != nil || !strings.Contains(text, c[2]) || strings.Contains(text, "hunter2") {
			t.Errorf("%q gives %q, not %q", c[1], text, c[2])
		}
	}
}

func TestAnyPasswordSurvivesAnExport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := strings.ReplaceAll(rapid.String().Draw(t, "password"), "\uFFFD", "")
		export := map[string]any{"a": map[string]string{"conn_type": "x", "password": password}}
		for format, marshal := range map[string]func(any) ([]byte, error){"json": json.Marshal, "yaml": yaml.Marshal} {
			file, _ := marshal(export)
			if got, err := airflowexport.Connections(format, file); err != nil || got[0].Password != password {
				t.Fatalf("%s gives %+v, %v", file, got, err)
			}
		}
	})
}

func TestVariables(t *testing.T) {
	want := []variable.Variable{
		{Name: "city", Value: "Győr 😀"},
		{Name: "described", Value: `{"a":1}`, Description: "What it is."},
		{Name: "empty"},
		{Name: "id", Value: "12345678901234567890"},
		{Name: "limits", Value: `{"value":1.50,"unit":"kg"}`},
		{Name: "nothing", Value: "null"},
	}
	for _, file := range saved(t, "variables.json") {
		got, err := airflowexport.Variables(file)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func FuzzReaders(f *testing.F) {
	for _, name := range []string{"connections.json", "connections.yaml", "connections.env", "variables.json"} {
		f.Add(saved(f, name)[0])
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, format := range formats {
			all, err := airflowexport.Connections(format, file)
			for _, c := range all {
				if err != nil || c.ID == "" || c.Type == "" {
					t.Errorf("%s gives %+v, %v", format, c, err)
				}
			}
		}
		all, err := airflowexport.Variables(file)
		for _, v := range all {
			if err != nil || v.Check() != nil {
				t.Errorf("got %+v, %v", v, err)
			}
		}
	})
}
