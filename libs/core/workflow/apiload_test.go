package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func TestAnHTTPLoadIsCheckedOnLoad(t *testing.T) {
	for keys, want := range map[string]string{
		"source: {connection: a, path: '/{{ ds }}'}":                                 `unknown key "path"`,
		"source: x, next: links":                                                     `did you mean "link"?`,
		"source: x, next: {qurey: {c: '{{ response.body.next }}'}}":                  `did you mean "query"?`,
		"source: x, next: {query: {c: next}}":                                        "must read the last page",
		"source: x, next: {page: p, offset: o}":                                      "only one way",
		"source: x, rate: 5":                                                         "such as 5/s",
		"source: x, json: {}, form: {}":                                              "not both",
		"source: x, watermark: at":                                                   "needs keys, or",
		"source: x, keys: id, if_exists: replace":                                    "cannot be replace with keys",
		"source: x, query: {since: '{{ watermark }}'}":                               "name the field that holds it",
		"source: x, query: {c: '{{ response.body }}'}":                               `unknown name "response"`,
		"source: x, watermark: at, keys: id, rate: 30/10s, next: {page: {start: 0}}": "<nil>",
	} {
		text := "tasks: {a: {type: http.load, connection: c, table: t, " + keys + "}}"
		if _, err := workflow.Parse(workflow.File{Name: "w.yaml", ID: "w", Text: []byte(text)}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngives %v", keys, err)
		}
	}
}
