package query

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

func fill(code, element string) (string, error) {
	text, err := Render(tasks.Code(code), &template.Context{Names: map[string]template.Value{"n": int64(-3), "dollar": "$Period"}})
	if err == nil {
		text, err = text.Fill([]Param{{"Period", element}, {"Cost Center", "C"}})
	}
	if err != nil {
		return "", err
	}
	return text.MDX()
}

func TestValuesAreEscapedForWhereTheyStand(t *testing.T) {
	for code, want := range map[string]string{
		`[$Period] [x]]$Period]`:                     `[a]]'"] [x]]a]]'"]`,
		`'$Period' "${Period}" 'it''s $Period'`:      `'a]''"' "a]'""" 'it''s a]''"'`,
		`'[P].[$Period]'`:                            `'[P].[a]]''"]'`,
		`[it's].$Period`:                             `[it's].[a]]'"]`,
		"-- it's $Period\n[$Period] /* [ */ $Period": "-- it's  \n[a]]'\"] /* [ */ [a]]'\"]",
		`$CostCenter $Cost_Center ${Cost Center} $$`: `[C] [C] [C] $`,
		`1-{{ n }} [{{ dollar }}]`:                   `1- -3 [$Period]`,
		`$Period_x`:                                  "line 1, column 1: $Period_x is no placeholder; there are $Period, $CostCenter, and $$ is a dollar sign",
		"\n a $ b":                                   "line 2, column 4: $ is no placeholder; there are $Period, $CostCenter, and $$ is a dollar sign",
	} {
		got, err := fill(code, `a]'"`)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", code, got, want)
		}
	}
}

func TestNonEmptyGoesBeforeEachAxis(t *testing.T) {
	const written = "WITH SET s AS {a, b} select /* , */ {[a, on], b} DIMENSION PROPERTIES x, y ON 0,NON EMPTY s on 1, -- c\n(c, d) ON 2 FROM [x] WHERE (a, b)"
	want := strings.NewReplacer("*/ {", "*/  NON EMPTY {", "\n(", "\n NON EMPTY (").Replace(written)
	if got := NonEmpty(written); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzAnElementEndsNothing(f *testing.F) {
	f.Add(`a]'" */ --` + "\n")
	f.Fuzz(func(t *testing.T, element string) {
		NonEmpty(element)
		for _, code := range []string{"([$Period])", "('$Period')", `("[$Period]")`, "($Period)", "(/* $Period */)"} {
			mdx, err := fill(code, element)
			var s scanner
			for rest := mdx; rest != ""; rest = rest[s.step(rest):] {
				if s.depth == 0 && len(rest) < len(mdx) {
					t.Fatalf("%q ends early", mdx)
				}
			}
			if err != nil || s.closer != "" || s.depth != 0 {
				t.Fatalf("%q is left open: %v", mdx, err)
			}
		}
	})
}
