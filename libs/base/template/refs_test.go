package template_test

import (
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func showRefs(refs []template.Ref) string {
	var shown []string
	for _, ref := range refs {
		path := strings.Join(ref.Path, ".")
		if ref.Optional {
			path += "?"
		}
		shown = append(shown, path)
	}
	return strings.Join(shown, " ")
}

func TestRefs(t *testing.T) {
	for source, want := range map[string]string{
		"plain": "",
		"{{ tasks.load.output.rows[0].x }} {{ tasks['a b'].state }}":                                 "tasks.load.output.rows tasks.a b.state",
		"{{ tasks[params.which].output }}":                                                           "tasks params.which",
		"{{ params.path.split(sep)[0] }} {{ var.value.get('k') }} {{ f(x=y) }}":                      "params.path sep var.value f y",
		"{{ ti.xcom_pull(task_ids='a', key=k) }} {{ ti.xcom_pull(['b', c]) }}":                       "tasks.a.output k tasks.b.output tasks c",
		"{{ a.b | default(c) }} {{ d is not defined }} {{ e | upper | default(1) }}":                 "a.b? c d? e",
		"{% if a.b is defined %}{{ a.b.c }}{{ a.z }}{% endif %}{{ a.b }}":                            "a.b? a.b.c? a.z a.b",
		"{{ a is defined and a > 1 }} {{ p.k if 'k' in p else 0 }}":                                  "a? a? p.k? p",
		"{% set a = a %}{{ a.b }}{% set ns.x = 1 %}":                                                 "a ns",
		"{% for x, y in xs if x %}{{ loop.index }}{{ y }}{% else %}{{ y }}{% endfor %}{{ x }}":       "xs y x",
		"{% with a = b, b = a %}{{ a }}{{ b }}{% endwith %}{{ a }}":                                  "b a a",
		"{% if c %}{% set a = 1 %}{% set b = 1 %}{% else %}{% set a = 2 %}{% endif %}{{ a }}{{ b }}": "c b?",
		"{% macro m(a, b=c) %}{{ a }}{{ late }}{{ m() }}{{ z }}{% endmacro %}{% set late = 1 %}":     "c z",
		"{% set t | replace(a, b) %}{{ c[d:e] }}{% endset %}{% call(r) m() %}{{ r }}{% endcall %}":   "a b c d e m",
		"{% raw %}{{ a }}{% endraw %}{# {{ b }} #}{{ {c: [d]} }}":                                    "c d",
	} {
		if got := showRefs(parse(source).Refs()); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestRefsOfAMacro(t *testing.T) {
	refs := must(template.ParseMacro("window(days, end=ds)", "{{ days }}\né {{ params.x }}")).Refs()
	if got := showRefs(refs); got != "ds params.x" || refs[1].Line != 2 || refs[1].Column != 6 {
		t.Errorf("got %+v", refs)
	}
}
