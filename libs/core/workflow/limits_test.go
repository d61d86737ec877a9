package workflow_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// shapes make right workflows that grow with n, each in a way that could cost n² to load.
var shapes = []struct {
	name string
	text func(n int) string
}{
	{"chain", func(n int) string {
		return "tasks:\n  t0: {type: echo}\n" + repeat(n-1, "  t%next:\n    type: echo\n    value: '{{ tasks.t%d.output }}'\n")
	}},
	{"chain in one line of JSON", func(n int) string {
		return `{"tasks":{"t0":{"type":"echo"}` + repeat(n-1, `,"t%next":{"type":"echo","value":"{{ tasks.t%d.output }}"}`) + "}}"
	}},
	{"chain that pulls from its start", func(n int) string {
		return "tasks:\n  t0: {type: echo}\n" + repeat(n-1, "  t%next: {type: echo, needs: t%d, value: \"{{ ti.xcom_pull('t0') }}\"}\n")
	}},
	{"long commands", func(n int) string {
		return "tasks:\n" + repeat(n, "  t%d:\n    type: shell\n    command: |\n"+strings.Repeat("      echo {{ ds }} and some more words to fill it up\n", 8)+"      # end of it\n")
	}},
	{"join", func(n int) string {
		return "tasks:\n" + repeat(n-1, "  t%d: {type: echo}\n") +
			"  join:\n    type: echo\n    value: |\n" + repeat(n-1, "      {{ tasks.t%d.output }} {{ tasks[ds].output }}\n")
	}},
	{"params", func(n int) string {
		return "params:\n" + repeat(n, "  p%d: 1\n") + "tasks:\n" + repeat(n, "  t%d: {type: echo, value: '{{ params.p%d }}'}\n")
	}},
	{"macros", func(n int) string {
		return "macros:\n" + repeat(n, "  m%d(): x\n") + "tasks:\n" + repeat(n, "  t%d: {type: echo, value: '{{ macros.m%d() }}'}\n")
	}},
	{"inputs", func(n int) string {
		return "tasks:\n  a:\n    type: sql\n    sql: " + repeat(n, "x{{ inputs.i%d }}{{ i%d }}{{ conn.c%d.host }}") +
			"\n    inputs:\n" + repeat(n, "      i%d: {connection: c, table: t}\n")
	}},
	{"temporary tables", func(n int) string {
		return "defaults: {type: sql.transform, sql: SELECT 1}\ntasks:\n" + repeat(n, "  t%d: {connection: c%d}\n")
	}},
}

// allocated stands in for time, which would make a test depend on the machine's load.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostGrowsLinearly(t *testing.T) {
	for _, shape := range shapes {
		cost := func(n int) uint64 {
			text := shape.text(n)
			return allocated(func() {
				if _, err := parse(text); err != nil {
					t.Fatalf("%s: %v", shape.name, err)
				}
			})
		}
		if small, large := cost(workflow.MaxTasks/10), cost(workflow.MaxTasks); large > 16*small {
			t.Errorf("%s: ten times the size allocates %d bytes, up from %d", shape.name, large, small)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{workflow.MaxTasks / 10, workflow.MaxTasks} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				text := shape.text(n)
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					if _, err := parse(text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

const echoOf = "tasks:\n  a:\n    type: echo\n    value:\n"

type excess struct{ name, text, want string }

func excesses() []excess {
	const tooDeep, aliases = "nested more than 100 deep", "with its aliases written out"
	everyTask := "tasks:\n" + repeat(workflow.MaxTasks, "  t%d: {type: echo}\n")
	return []excess{
		{"size", strings.Repeat("#", workflow.MaxSize+1), "over the limit of 5 MB"},
		{"tasks", everyTask + "  more: {type: echo}", "10001 tasks are over the limit of 10000"},
		{"open brackets", strings.Repeat("[", 250_000), tooDeep},
		{"nested JSON", strings.Repeat("[", 5000) + strings.Repeat("]", 5000), tooDeep},
		{"nested lists", strings.Repeat("- ", 250_000), tooDeep},
		{"nested aliases", echoOf + "      - &a0 []\n" + repeat(200, "      - &a%next [*a%d]\n"), tooDeep},
		{"doubling aliases", echoOf + "      - &a0 []\n" + repeat(80, "      - &a%next [*a%d, *a%d]\n"), aliases},
		{"repeated merges", echoOf + "      - &a {" + repeat(20_000, "k%d: 1, ") + "}\n" + strings.Repeat("      - <<: *a\n", 20_000), aliases},
		{"a large default", "defaults: {value: " + strings.Repeat("x", 1_000_000) + "}\n" + everyTask, "with this default written out"},
		{"a large macro", "macros: {m(): '" + repeat(50_000, "{{ var.value.v%d }}") + "'}\ndefaults: {value: '{{ m() }}'}\n" + everyTask, "with this macro written out"},
		{"unknown defaults", "defaults:\n" + repeat(50_000, "  k%d: 1\n") + everyTask, `unknown key "k0"`},
		{"a long unknown name", everyTask[:len(everyTask)-2] + ", needs: " + strings.Repeat("x", 1_000_000) + "}", "unknown task"},
		{"documents", strings.Repeat("---\na: 1\n", 250_000), "a file holds one workflow"},
		{"values", echoOf + "      [" + strings.Repeat("0,", 2_000_000) + "]", "over the limit of 300000 keys and list items"},
	}
}

func TestExcessIsRefusedCheaply(t *testing.T) {
	for _, tc := range excesses() {
		if cost := allocated(func() { wantRefusal(t, tc.text, tc.want) }); cost > 300<<20 {
			t.Errorf("%s: the refusal allocated %d MiB", tc.name, cost>>20)
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	for _, tc := range excesses() {
		b.Run(tc.name, func(b *testing.B) {
			for b.Loop() {
				if _, err := parse(tc.text); err == nil {
					b.Fatal("it was accepted")
				}
			}
		})
	}
}
