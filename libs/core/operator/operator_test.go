package operator_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"

	_ "github.com/sluice-workflows/sluice/libs/compat/dave"
	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// read takes names and texts alternately. A folder always has connectors/feed.py.
func read(entries ...string) *operator.Folder {
	files := fstest.MapFS{"connectors/feed.py": {Data: []byte("def main(**kwargs): pass")}}
	for entry := range slices.Chunk(entries, 2) {
		files[entry[0]] = &fstest.MapFile{Data: []byte(entry[1])}
	}
	return operator.Read(files, record.Folder{}, func(name string) bool { return name[0] == '.' })
}

const document = `{
	"op_name": "feed", "op_pres_name": "Feed", "op_pres_desc": "Reads a feed", "op_type": "connector",
	"airflow_op_type": "airflow.sensors.python.PythonSensor", "visibility": "private", "poweredby": "pandas",
	"info": {"desc": "At length", "parameters": {"host": "Where"}, "advanced_parameters": {"ratio": "How much"}},
	"op_params": {"python_callable_file": "/opt/airflow/plugins/operators/connectors/feed.py", "python_callable_name": "main", "op_kwargs": [
		{"name": "host", "pres_name": "Host", "type": "string"},
		{"name": "port", "type": "integer", "default": "80"},
		{"name": "ratio", "type": "float", "default": 1},
		{"name": "mode", "type": "enum_string", "accepted_values": ["read", 2], "default": "read"},
		{"name": "unit", "type": "enum_string_external", "params": {"host": "units.example.test", "port": 81, "endpoint": "all"}, "default": ""}
	]}
}`

const settled = `{"name":"feed","title":"Feed","description":"Reads a feed","type":"connector","sensor":true,"visibility":"private","powered_by":"pandas",` +
	`"info":{"desc":"At length","parameters":{"host":"Where"},"advanced_parameters":{"ratio":"How much"}},"file":"connectors/feed.py","callable":"main","inputs":[` +
	`{"name":"host","title":"Host","type":"string","required":true},` +
	`{"name":"port","title":"port","type":"integer","required":false,"default":80},` +
	`{"name":"ratio","title":"ratio","type":"float","required":false,"default":1.0},` +
	`{"name":"mode","title":"mode","type":"enum_string","required":false,"default":"read","accepted_values":["read","2"]},` +
	`{"name":"unit","title":"unit","type":"enum_string_external","required":false,"default":"","url":"http://units.example.test:81/all"}],"schema":null}`

func TestEveryWayToWriteMetadataGivesTheSameOperator(t *testing.T) {
	loose := strings.NewReplacer(`"op_name"`, "/* its id */ op_name", `"Feed"`, "'Fe' + `ed`", `81,`, "NumberInt(81),", "]}\n", "],}, // the end\n").Replace(document)
	utf16 := []byte{0xFF, 0xFE}
	for _, c := range []byte(document) {
		utf16 = append(utf16, c, 0)
	}
	for _, file := range [][2]string{
		{"a.json", document},
		{"a.JSON", "\uFEFF[" + strings.ReplaceAll(document, "\n", "\r\n") + "]"},
		{"a.json", string(utf16)},
		{"a.json", "// a note\n" + loose},
		{"a.json", "db.operator_meta.insertOne(" + loose + ")"},
		{"deep/a.js", "// a note\nNAME = process.env.MONGO_INITDB_DATABASE\ndb = db.getSiblingDB(NAME)\n\ndb.operator_meta.insertOne(\n" + loose + "\n)\n"},
		{"a.js", "const meta = " + loose + "; print('adding'); db.other.insertOne({a: 1}); db.getCollection('operator_meta').insertMany([meta]);"},
		{"a.js", "const own = db.getSiblingDB('x'); own.operator_meta.deleteMany({}); own.operator_meta.updateOne({}, {$set: " + loose + "}, {upsert: true})"},
		{"connectors/feed.operator.yaml", `
title: Feed
doc: Reads a feed
type: connector
sensor: true
visibility: private
powered_by: pandas
info: {desc: At length, parameters: {host: Where}, advanced_parameters: {ratio: How much}}
inputs:
  host: {title: Host}
  port: {default: 80}
  ratio: {type: float, default: 1}
  mode: {values: [read, 2], default: read}
  unit: {url: "http://units.example.test:81/all", default: ""}`},
	} {
		folder := read(file[0], file[1], "data.json", `{"rows": []}`, ".hidden/b.json", document)
		if len(folder.Problems) > 0 || len(folder.Operators) != 1 {
			t.Errorf("%s: %v\n%s", file[0], folder.Problems, file[1])
			continue
		}
		o := folder.Operators[0]
		o.Schema = nil
		o.Inputs[4].Params = nil
		if got, _ := json.Marshal(o); string(got) != settled {
			t.Errorf("%s gives\n%s", file[1], got)
		}
	}
}

func TestProblemsHaveTheirPlace(t *testing.T) {
	edited := func(old, replacement string) string { return strings.Replace(document, old, replacement, 1) }
	for _, c := range [][3]string{
		{"a.js", "\ndb.operator_meta.insertOne({a: })", "2:32: Unexpected token }"},
		{"a.js", "// operator_meta\nrequire('fs')", "2:8: ReferenceError: require is not defined"},
		{"a.js", "// operator_meta\n(function f() { f() })()", "too deeply"},
		{"a.js", "// operator_meta\n//# sourceMappingURL=file:///no/such.map", "inserts no operator"},
		{"a.json", edited(`"integer"`, `"integr"`), `7:13: input "port": type: "integr" is not one of string, integer`},
		{"a.json", edited(`"80"`, `"many"`), `input "port": default: expected a whole number, not "many"`},
		{"a.json", edited(`"port", "type"`, `"host", "type"`), "declared twice"},
		{"a.json", edited(`"accepted_values"`, `"values"`), "needs a list of accepted values"},
		{"a.json", edited(`"Feed"`, `3`), "2:22: op_pres_name must be text, but is of type number"},
		{"a.json", edited("PythonSensor", "BashSensor"), "3:3: airflow_op_type must be"},
		{"a.json", edited("feed.py", "food.py"), "5:41: operator feed runs /opt/airflow/plugins/operators/connectors/food.py, but operators/ has no food.py"},
		{"a.json", edited(`"main"`, `"mian"`), `has no function "mian"; did you mean "main"?`},
		{"a.json", "[" + document + "," + document + "]", "already declared in a.json"},
		{"a/operator.yaml", "input: {}", `1:1: unknown key "input"; did you mean "inputs"?`},
		{"a/operator.yaml", "inputs: [a]", "1:9: inputs must be a mapping"},
		{"a/operator.yaml", "sensor: maybe", "1:9: sensor must be true or false"},
		{"a/operator.yaml", "file: ../../../etc/feed.py", "has no feed.py"},
	} {
		var got string
		for _, p := range read(c[0], c[1]).Problems {
			got += fmt.Sprintf("%d:%d: %s", p.Line, p.Column, p.Message)
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("\n got: %s\nwant: %s", got, c[2])
		}
	}
}

func TestContainerPathsResolveInsideTheFolder(t *testing.T) {
	moved := strings.Replace(document, "connectors/feed", "analytics/fit", 1)
	for want, others := range map[string][]string{
		"fit.py":           nil,
		"analytics/fit.py": {"fit.py", "connectors/fit.py"},
		"meta/fit.py":      {"other/fit.py"},
		"airflow/plugins/operators/analytics/fit.py": {"old/analytics/fit.py"},
	} {
		entries := []string{"meta/a.json", moved}
		for _, name := range append(others, want) {
			entries = append(entries, name, "def main(): pass")
		}
		if folder := read(entries...); len(folder.Operators) != 1 || folder.Operators[0].File != want {
			t.Errorf("want %s, got %v %v", want, folder.Operators, folder.Problems)
		}
	}
	if problems := read("a.json", moved, "x/fit.py", "", "y/fit.py", "").Problems; len(problems) != 1 || !strings.Contains(problems[0].Message, "x/fit.py or y/fit.py") {
		t.Errorf("got %v", problems)
	}
}

func TestTheSchemaChecksWith(t *testing.T) {
	parsed, _ := jsonschema.UnmarshalJSON(bytes.NewReader(read("a.json", document).Operators[0].Schema))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("mem:with", parsed); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("mem:with")
	for with, fits := range map[string]bool{
		`{"host": "a", "port": 1, "ratio": 0.5, "mode": "2", "unit": "any"}`: true,
		`{}`: false, `{"host": "a", "port": 0.5}`: false, `{"host": "a", "mode": "write"}`: false, `{"host": "a", "other": 1}`: false,
	} {
		value, _ := jsonschema.UnmarshalJSON(strings.NewReader(with))
		if err := schema.Validate(value); (err == nil) != fits {
			t.Errorf("%s: %v", with, err)
		}
	}
}

func TestValuesFromAURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.URL.Path[1:])) }))
	defer server.Close()
	for body, want := range map[string]string{
		`["kg",2,"g"]`:                  "g kg 2 <nil>",
		`{"count":1,"units":["kg"]}`:    "g kg <nil>",
		`[{"name":"kg"},{"value":"t"}]`: "g kg t <nil>",
		`<html>`:                        "its answer is not a JSON list",
	} {
		values, err := operator.Values(t.Context(), &tasks.Input{Name: "unit", Values: []string{"g"}, URL: server.URL + "/" + body + "?key=secret"})
		if got := fmt.Sprint(strings.Join(values, " "), " ", err); !strings.HasSuffix(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s", body, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(document)
	f.Add("db.operator_meta.insertOne(" + document + ")")
	f.Add("file: feed.py\ninputs: {a: &x {default: [1]}, b: *x, c: integer}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.js", "connectors/operator.yaml"} {
			folder := read(name, text)
			if _, err := json.Marshal(folder.Operators); err != nil {
				t.Error(err)
			}
			for _, problem := range folder.Problems {
				if problem.Line < 1 || problem.Column < 1 || problem.Message == "" {
					t.Errorf("%+v", problem)
				}
			}
		}
	})
}

func TestADefaultGivesAnInputItsType(t *testing.T) {
	folder := read("connectors/feed.operator.yaml", `
sensor: yes
inputs:
  a: {default: +7}
  b: {default: .5}
  c: {default: "7"}
  d: {default: False}
  e: {default: [1.50, x]}
  f: {default: null}
  g: {default: 007, type: string}
  h:`)
	if len(folder.Operators) != 1 || !folder.Operators[0].Sensor {
		t.Fatalf("got %v, %v", folder.Operators, folder.Problems)
	}
	var got []string
	for _, in := range folder.Operators[0].Inputs {
		got = append(got, fmt.Sprintf("%s %s", in.Type, in.Default))
	}
	const want = `integer 7; float 0.5; string "7"; boolean false; any [1.50,"x"]; string null; string "007"; string `
	if got := strings.Join(got, "; "); got != want {
		t.Errorf("got %s", got)
	}
}
