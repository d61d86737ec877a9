package jsonfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/format/jsonfile"
	"github.com/sluice-workflows/sluice/libs/data/format/jsonfile/jsonspec"
	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// read spells a table as its columns and then its rows, with " / " between them.
func read(name, text string, spec jsonspec.Load, options format.Options) (table string, _ error) {
	reader, err := jsonfile.Format.NewReader(&spec)
	if err != nil {
		return "", err
	}
	file := archive.Plain(name, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
	err = jsonfile.Format.Read(reader, []archive.File{file}, options, func(source *format.Union) error {
		var cells, lines []string
		for _, c := range source.Columns() {
			cells = append(cells, c.Name+" "+c.Type.String())
		}
		lines = append(lines, strings.Join(cells, "|"))
		for source.Next() {
			for i, value := range source.Values() {
				cells[i] = map[bool]string{true: "∅", false: string(value)}[value == nil]
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		table = strings.Join(lines, " / ")
		return source.Err()
	})
	return table, err
}

func TestFilesAsProgramsWriteThem(t *testing.T) {
	const two = "a integer / 1 / 2"
	for _, c := range []struct{ text, records, want string }{
		{`[{"a": 1}, {"a": 2}]`, "", two},
		{"\ufeff{\"a\": 1}\r\n\r\n{\"a\": 2}", "", two},
		{"{\n \"a\": 1\n}{\n \"a\": 2\n}", "", two},
		{"\xff\xfe[\x00{\x00\"\x00a\x00\"\x00:\x001\x00}\x00,\x00{\x00\"\x00a\x00\"\x00:\x002\x00}\x00]\x00", "", two},
		{`{"meta": {"x": [1]}, "data": {"items": [{"a": 1}], "n": 1}} {"data": {"items": [{"a": 2}]}}`, "$.data.items", two},
		{`[]`, "", ""},
		{`{"data": [{"a": 1}]}`, ".", `data json / [{"a":1}]`},
		{`[{"b": 1, "a": null}, {"a": "x", " c ": true, "": 1}]`, "", "b integer|a text|c boolean|column_4 integer / 1|∅|∅|∅ / ∅|x|true|1"},
		{`[{"a": 9007199254740993, "b": 1, "c": 10000000000000000000}, {"a": 1, "b": 2.50, "c": 1.5e-3}]`, "",
			"a integer|b decimal|c decimal / 9007199254740993|1|10000000000000000000 / 1|2.50|0.0015"},
		{`[{"zip": "02134", "n": "1,250", "ok": "true", "day": "2026-03-04", "at": "2026-03-04T10:20:30Z", "e": ""}]`, "",
			"zip text|n text|ok text|day date|at timestamptz|e text / 02134|1,250|true|2026-03-04|2026-03-04 10:20:30+00:00|"},
		{`[{"a": "x\"}\\", "b": "\u00e9"}, {"a": { "k" : ["}"] }, "b": 2}]`, "", `a json|b text / "x\"}\\"|é / {"k":["}"]}|2`},
		{`[{"a": true}, {"a": 1}]`, "", "a text / true / 1"},
	} {
		if got, err := read("in.json", c.text, jsonspec.Load{Records: c.records}, format.Options{}); err != nil || got != c.want {
			t.Errorf("%s\n got: %s, %v\nwant: %s", c.text, got, err, c.want)
		}
	}
}

func TestWhatComesLateCounts(t *testing.T) {
	first := strings.Repeat(`{"a": 1, "b": "x"}`+"\n", 10_001)
	for last, want := range map[string]string{
		`{"c": 1}`:        "a integer|b text|c integer / 1|x|∅",
		`{"b": [1]}`:      `a integer|b json / 1|"x"`,
		`{"a": "2"}`:      "a text|b text / 1|x",
		`{"a": 2.5}`:      "a decimal|b text / 1|x",
		`{"a": {"n": 1}}`: "a json|b text / 1|x",
	} {
		if got, err := read("in.jsonl", first+last, jsonspec.Load{}, format.Options{}); err != nil || !strings.HasPrefix(got, want+" / ") {
			t.Errorf("with %s last, got %.60s, %v", last, got, err)
		}
	}
}

func TestARefusalNamesItsPlaceAndCause(t *testing.T) {
	for _, c := range []struct{ text, records, want string }{
		{`{"count": 1, "data": {"items": [{"a": 1}]}}`, "", "set `records: data.items`"},
		{"\n", "", "the file is empty"},
		{`{"data": []}`, "", "set `records: data`"},
		{`{"data": {"itmes": []}}`, "data.items", `data has no key "items", which ` + "`records`" + ` names; did you mean "itmes"?`},
		{`{"data": null}`, "data", "leads to null"},
		{`[{"a": 1}]`, "data", "the document is an array"},
		{"[\n{\"a\": 1},\n{\"a\": 2},\n]", "", "line 3: it is not JSON"},
		{"{\"a\": 1}\n{\"a\": NaN}\n{\"a\": 2}\n", "", "line 2: it is not JSON at «NaN}»"},
		{"[{\"a\": 1},\n{\"a\": 2}", "", "line 2: the JSON ends too soon"},
		{"{\"a\": 1}\n{\"a\":", "", "the file is cut short"},
		{"<html>", "", "line 1: it is not JSON at «<html>»"},
		{"[{\"a\": \"caf\xe9\"}]", "", "set `encoding`"},
		{`[{"a": 1}, [2]]`, "", "row 2: a row must be an object"},
		{`[{"a": 1, "a": 2}]`, "", `row 1, column "a": the object has this key twice`},
		{`[{"a": {"k": 1, "k": 2}}]`, "", "has a key twice"},
		{`[{"a": "\u0000"}]`, "", "NUL"},
		{`[{"a": 1e99999}]`, "", "too many digits"},
		{`[{"a": "03/04/2026"}]`, "", "`date_format`"},
		{`{"data": "` + strings.Repeat("x", 40<<20) + `"}`, "", "over the limit of 16 MiB"},
	} {
		_, err := read("in.json", c.text, jsonspec.Load{Records: c.records}, format.Options{})
		if !errors.As(err, new(*rows.Error)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s\n got: %v\nwant: %s", c.text, err, c.want)
		}
	}
}

func TestBadLinesAreRejectedOneByOne(t *testing.T) {
	var rejected []string
	options := format.Options{Hints: rows.Hints{Existing: map[string]rows.Type{"a": rows.Integer}}}
	options.Reject = func(fault *rows.Error, text string) error {
		rejected = append(rejected, fmt.Sprint(fault.Line, " ", text))
		return nil
	}
	got, err := read("in.jsonl", "{\"a\": 1}\n{\"a\": 2\n{\"a\": \"3\"}\n{\"a\": \"x\"}\n7\n{a: 5}\n{\"a\": 6}\n", jsonspec.Load{}, options)
	if want := `["2 {\"a\": 2" "4 {\"a\": \"x\"}" "5 7" "6 {a: 5}"]`; err != nil || got != "a integer / 1 / 3 / 6" || fmt.Sprintf("%q", rejected) != want {
		t.Errorf("got %s, %v, and rejected %q", got, err, rejected)
	}
}

func TestAnExportIsAnArrayOrLines(t *testing.T) {
	columns := []rows.Column{{Name: "n", Type: rows.Decimal}, {Name: "at", Type: rows.Timestamp}, {Name: "n", Type: rows.JSON}}
	values := [][][]byte{{[]byte("1.50"), []byte("2026-03-04 10:20:30"), []byte("{\n\"a\": 1}")}, {[]byte("NaN"), nil, nil}}
	first, second := `{"n":1.50,"at":"2026-03-04T10:20:30","n_2":{"a":1}}`, `{"n":"NaN","at":null,"n_2":null}`
	for name, want := range map[string]string{"a.json": "[\n" + first + ",\n" + second + "\n]\n", "a.ndjson": first + "\n" + second + "\n"} {
		writer, err := jsonfile.Format.WriterFor(&jsonspec.Export{}, name)
		var out bytes.Buffer
		if err == nil {
			err = writer.Write(&out, rows.FromSlice(columns, values))
		}
		if err != nil || out.String() != want {
			t.Errorf("%s is %s, %v", name, &out, err)
		}
	}
}

func FuzzAnArrayHasAsManyRowsAsTheStandardLibraryFinds(f *testing.F) {
	f.Add(`[{"a": "x\"}\\", "b": [1, {"c": "]"}]}, { }, {"a" : -1.5e2 }]`)
	f.Add("{\"a\": 1}\n{\"a\":\n{\"b\": 2}\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = read("in.jsonl", text, jsonspec.Load{}, format.Options{Reject: func(*rows.Error, string) error { return nil }})
		table, err := read("in.json", text, jsonspec.Load{}, format.Options{})
		if err != nil && !errors.As(err, new(*rows.Error)) {
			t.Fatalf("%v would be retried", err)
		}
		var objects []map[string]json.RawMessage
		isComparable := err == nil && !strings.Contains(text, "/") && !strings.Contains(text, `\u`) && json.Unmarshal([]byte(text), &objects) == nil
		if isComparable && strings.Count(table, " / ") != len(objects) {
			t.Errorf("%d objects give %s", len(objects), table)
		}
	})
}
