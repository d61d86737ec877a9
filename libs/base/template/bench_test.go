package template_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func BenchmarkRenderTree(b *testing.B) {
	c := sampleRun()
	for name, fields := range map[string]string{
		"no tags":    `{"value": "hello", "other": [1, 2]}`,
		"expression": `{"value": "{{ tasks.count.output.n + 1 }}"}`,
		"text":       `{"value": "sales/{{ ds }}/{{ params.region | lower }}.csv"}`,
		"range":      `{"value": "{{ range(100000) | list }}"}`,
	} {
		tree := dict(fields)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(template.RenderTree(tree, c))
			}
		})
	}
}

func BenchmarkShell(b *testing.B) {
	c := sampleRun()
	b.ReportAllocs()
	for b.Loop() {
		must(parse(`report --day {{ ds }} --title "For {{ params.region }}"`).Shell(c))
	}
}

func BenchmarkJSON(b *testing.B) {
	document := []byte("[" + strings.Repeat(`{"id":123456,"name":"north east","amount":12.50,"share":0.25,"open":true},`, 1000) + "null]")
	rows := must(template.FromJSON(document))
	for name, work := range map[string]func(){
		"read":  func() { must(template.FromJSON(document)) },
		"write": func() { must(template.ToJSON(rows)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetBytes(int64(len(document)))
			for b.Loop() {
				work()
			}
		})
	}
}
