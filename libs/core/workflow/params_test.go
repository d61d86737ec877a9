package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestResolveParams(t *testing.T) {
	w := mustParse(t, `
params:
  day: {type: string, format: date}
  region: Europe
  limit: {type: integer, minimum: 1, default: 5}
  ids: {type: array, items: {type: integer}, default: null}
tasks: {a: {type: echo}}`)
	for given, want := range map[string]string{
		`{"day": "2026-12-01"}`:                            `{"day":"2026-12-01","region":"Europe","limit":5,"ids":null}`,
		`{"other": true, "limit": 7, "day": "2026-12-01"}`: `{"day":"2026-12-01","region":"Europe","limit":7,"ids":null,"other":true}`,
		`{}`:                                      "param day has no default, so a run must give it",
		`{"day": "1 December"}`:                   "param day: '1 December' is not valid date",
		`{"day": "2026-12-01", "limit": "7"}`:     "param limit: got string, want integer",
		`{"day": "2026-12-01", "limit": 0}`:       "param limit: minimum: got 0, want 1",
		`{"day": "2026-12-01", "ids": [1, "x"]}`:  "param ids: at '/1': got string, want integer",
		`{"day": "2026-12-01", "regoin": "Asia"}`: `w has no param "regoin"; did you mean "region"?`,
	} {
		all, err := w.ResolveParams(fromJSON(t, given))
		got := fmt.Sprint(err)
		if err == nil {
			got = toJSON(t, all)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s; want %s", given, got, want)
		}
	}
}

func TestTypedTextStaysTextUnlessTheParamSaysOtherwise(t *testing.T) {
	w := mustParse(t, `
params:
  code: {type: string}
  name: Europe
  count: {type: integer}
  limit: 5
  flag: false
  ids: {type: array}
  level: {enum: [1, 2]}
  open: null
tasks: {a: {type: echo}}`)
	for _, tc := range [][3]string{
		{"code", "007", `"007"`}, {"code", "true", `"true"`}, {"name", "12", `"12"`}, {"open", "12", `"12"`}, {"undeclared", "12", `"12"`},
		{"count", "12", `12`}, {"count", "twelve", `"twelve"`}, {"limit", "7", `7`}, {"flag", "True", `true`},
		{"ids", "[1, 2]", `[1,2]`}, {"level", "2", `2`},
	} {
		if got := toJSON(t, workflow.ParamFromText(w.Params, tc[0], tc[1])); got != tc[2] {
			t.Errorf("%s=%s gives %s; want %s", tc[0], tc[1], got, tc[2])
		}
	}
}
