package template_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func jsonDocuments(depth int) *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		switch kind := rapid.IntRange(0, min(2+2*depth, 4)).Draw(t, "kind"); kind {
		case 0:
			return rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,20})?([eE][-+]?[0-9]{1,3})?`).Draw(t, "number")
		case 1:
			return rapid.SampledFrom([]string{"null", "true", "false"}).Draw(t, "word")
		case 2:
			return string(must(template.ToJSON(rapid.String().Draw(t, "text"))))
		default:
			items := rapid.SliceOfN(jsonDocuments(depth-1), 0, 20).Draw(t, "items")
			if kind == 3 {
				return "[" + strings.Join(items, ",") + "]"
			}
			for i := range items {
				items[i] = fmt.Sprintf(`"k%d":%s`, len(items)-i, items[i])
			}
			return "{" + strings.Join(items, ",") + "}"
		}
	})
}

func TestJSONComesBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := jsonDocuments(2).Draw(t, "document")
		passed := must(parse("{{ v }}").Native(names("v", must(template.FromJSON([]byte(document))))))
		if got := must(template.ToJSON(passed)); string(got) != document || !json.Valid(got) {
			t.Fatalf("got %s", got)
		}
	})
}

func TestRowsThatShareKeysStayApart(t *testing.T) {
	var fields []string
	for i := range 20 {
		fields = append(fields, fmt.Sprintf(`"k%d":1`, i))
	}
	row := "{" + strings.Join(fields, ",") + "}"
	rows := must(template.FromJSON([]byte("[" + row + "," + row + "," + row + "]"))).(*template.List).Items()
	rows[0].(*template.Dict).Set("first", nil)
	rows[1].(*template.Dict).Set("second", nil)
	for i, want := range []string{"first", "second", "k19"} {
		own := rows[i].(*template.Dict)
		if _, hasFirst := own.Get("first"); own.Keys()[own.Len()-1] != want || hasFirst != (i == 0) {
			t.Errorf("row %d has %q", i, own.Keys())
		}
	}
}

func TestEncodingJSONWritesListsAndMappings(t *testing.T) {
	got, err := json.Marshal([]any{dict(`{"b": 1.50, "a": 2}`), template.NewList()})
	if string(got) != `[{"b":1.50,"a":2},[]]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestJSONRefusals(t *testing.T) {
	for _, v := range []template.Value{math.NaN(), template.Decimal(`1,"x":2`), template.Failure{Err: errTooManyRows}, struct{}{}} {
		if document, err := template.ToJSON(v); err == nil {
			t.Errorf("%#v gave %s", v, document)
		}
	}
	if _, err := template.FromJSON(bytes.Repeat([]byte("["), 1e6)); err == nil || !strings.Contains(err.Error(), "1000 deep") {
		t.Errorf("deep nesting gave %v", err)
	}
}

func FuzzFromJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -0, 2.50, 1e5], "a": "\ud83d\ude00\n"}`, `[1,]`, `{"a":1,}`, `01`, "\"\xff\"", `1 2`, `"\x"`, ``} {
		f.Add([]byte(seed))
	}
	decode := func(document []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		return must(&v, decoder.Decode(&v))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		v, err := template.FromJSON(document)
		if (err == nil) != json.Valid(document) && len(document) < 1000 {
			t.Fatalf("encoding/json disagrees with %v", err)
		}
		if err == nil && !reflect.DeepEqual(decode(must(template.ToJSON(v))), decode(document)) {
			t.Fatalf("got %s", must(template.ToJSON(v)))
		}
	})
}
