package mapping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/mapping"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
)

// The case runner, in scripts/cases, has the steps as Bedrock does them. These are the edges that its cases leave out.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(document string) template.Value {
	return must(template.FromJSON([]byte(strings.ReplaceAll(document, "'", `"`))))
}

func describe(table *mapping.Table, err error) string {
	if err != nil {
		return err.Error()
	}
	var columns []string
	for _, column := range table.Columns {
		var values []string
		for row := range table.Rows {
			values = append(values, column.At(row).String())
		}
		columns = append(columns, column.Name+"="+strings.Join(values, ","))
	}
	return strings.Join(columns, " ")
}

func TestSteps(t *testing.T) {
	data := must(mapping.Inline(parse(`{'A': ['a', 'b', 'a'], 'B': ['y', 'y', 'x'], 'Value': [1, 2.50, 3]}`)))
	for written, want := range map[string]string{
		`'pivot', 'index': 'A', 'columns': 'B', 'values': 'Value'`:                                                    "A=a,b x=3, y=1,2.50",
		`'pivot', 'index': [], 'columns': 'B', 'values': 'Value'`:                                                     `several rows have B «y»; add to index what tells them apart`,
		`'basic_reshaping', 'column_relabel_map': {'A': 'B', 'B': 'A'}, 'filter_condition': {'Value': [2.5, 3]}`:      "B=b,a A=y,x Value=2.50,3",
		`'basic_reshaping', 'column_relabel_map': {'A': 'b'}`:                                                         `two columns are called "B"`,
		`'replace', 'mapping': {'A': {'a': 'p', ' A': 'q'}}`:                                                          `A " A" is replaced in two ways, since letter case and spaces do not count`,
		`'map_and_join', 'joined_columns': 'Value', 'mapping_df': {'A': ['a', 'b'], 'Value': [7, 8]}`:                 "A=a,b,a B=y,y,x Value_x=1,2.50,3 Value_y=7,8,7",
		`'map_and_join', 'joined_columns': 'C', 'mapping_df': {'A': ['a', 'A', 'b', 'z', 'z'], 'C': [1, 1, 2, 3, 4]}`: "A=a,b,a B=y,y,x Value=1,2.50,3 C=1,2,1",
		`'map_and_replace', 'mapping_dimensions': {'B': 'C'}, 'mapping_df': {'A': ['a', 'b'], 'C': ['p', null]}`:      `there is no mapping for A «b»; add one, or set the step's on_unmapped`,
		`'cartesian', 'joined_columns': 'C', 'mapping_filter': {'C': 'z'}, 'mapping_df': [{'C': 'c'}]`:                "the mapping table has no row, so none of the data would be left",
	} {
		var step mapping.Step
		var lookup *mapping.Lookup
		if source := must(tm1spec.ParseMapping(parse("{'method': "+written+"}"), &step.Step, nil, "")); step.NeedsTable() {
			lookup = must(step.Lookup(must(mapping.Inline(source.Inline))))
		}
		counts := mapping.Counts{Read: data.Rows}
		result, err := step.Apply(data, lookup, &counts)
		if got := describe(result, err); got != want || err == nil && counts.Left() != result.Rows {
			t.Errorf("%s\ngot  %s, with %+v\nwant %s", written, got, counts, want)
		}
	}
}

func TestADoubtfulNumberFollowsTheOthersOrIsRefused(t *testing.T) {
	target := mapping.NewTarget(&tm1.Cube{Dimensions: []tm1.Dimension{{Name: "M", Elements: []tm1.Element{{Name: "n", Type: tm1.Numeric}}}}})
	for _, c := range []struct {
		values   string
		notation mapping.Notation
		want     string
	}{
		{"'1.250', ' ', '(3)', '1 000'", mapping.Notation{}, "Value=1.25,,-3,1000"},
		{"'1.250', '2,5'", mapping.Notation{}, "Value=1250,2.5"},
		{"'1,250', '2.5'", mapping.Notation{}, "Value=1250,2.5"},
		{"'1,250'", mapping.Notation{}, "may be «1250» or «1.25»"},
		{"'1.250'", mapping.Notation{AmbiguousPoint: true}, "may be «1.25» or «1250»"},
		{"'1.250', '2,5', '2.5'", mapping.Notation{}, "may be «1.25» or «1250»"},
		{"'2,5'", mapping.Notation{Decimal: "."}, "is not a number with the decimal mark ."},
		{"'inf'", mapping.Notation{}, "is not a number"},
	} {
		data := must(mapping.Inline(parse(fmt.Sprintf("{'Value': [%s]}", c.values)))).WithConstant("M", mapping.Text("n"))
		if got := describe(target.Cast(data, c.notation)); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.values, got, c.want)
		}
	}
}

func TestALookupServesSlicesOfAnyShapeAndLeavesThemSmall(t *testing.T) {
	var step mapping.Step
	source := must(tm1spec.ParseMapping(parse(`{'method': 'map_and_join', 'joined_columns': 'C', 'on_unmapped': 'default', 'default': '?',
		'mapping_df': {'A': ['a', 'b', 'c'], 'B': ['x', 'y', 'z'], 'C': [1, 2, 3]}}`), &step.Step, nil, ""))
	lookup := must(step.Lookup(must(mapping.Inline(source.Inline))))
	for slice, want := range map[string]string{`{'A': ['b']}`: "A=b C=2", `{'A': ['new']}`: "A=new C=?", `{'B': ['z']}`: "B=z C=3", `{'A': ['a'], 'B': ['y']}`: "A=a B=y C=?"} {
		result := must(step.Apply(must(mapping.Inline(parse(slice))), lookup, &mapping.Counts{}))
		if got, values := describe(result, nil), result.Columns[result.Find("C")].Values; got != want || len(values) != 1 {
			t.Errorf("%s gave %s, with the values %v; want %s", slice, got, values, want)
		}
	}
}

func TestAccentsMayBeStoredApartFromTheirLetters(t *testing.T) {
	target := mapping.NewTarget(&tm1.Cube{Dimensions: []tm1.Dimension{{Name: "A", Elements: []tm1.Element{{Name: "caf\u00e9"}}}}})
	var step mapping.Step
	source := must(tm1spec.ParseMapping(parse(`{'method': 'map_and_join', 'joined_columns': 'B', 'mapping_df': [{'A': 'cafe\u0301', 'B': 1}]}`), &step.Step, nil, ""))
	joined := describe(step.Apply(must(mapping.Inline(parse(`{'A': ['caf\u00e9']}`))), must(step.Lookup(must(mapping.Inline(source.Inline)))), &mapping.Counts{}))
	if element := target.Element(0, "Cafe\u0301"); element != 0 || !strings.HasSuffix(joined, "B=1") {
		t.Errorf("got element %d, and %s", element, joined)
	}
}
