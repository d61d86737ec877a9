package template_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func showSegments(segments []template.Segment) string {
	var shown strings.Builder
	for _, s := range segments {
		switch s.Kind {
		case template.Literal:
			shown.WriteString(s.Text)
		case template.Data:
			fmt.Fprintf(&shown, "‹%s›", must(template.ToJSON(s.Value)))
		case template.Identifier:
			fmt.Fprintf(&shown, "«%s»", s.Text)
		}
	}
	return shown.String()
}

func TestSegments(t *testing.T) {
	const macro = "{% macro m(v) %} a = {{ v }} {% endmacro %}"
	for source, want := range map[string]string{
		"FROM {{ tasks.load.output }} WHERE id IN {{ params.ids }}":                        "FROM «sales» WHERE id IN ‹[3,1,2]›",
		"{{ params.code | identifier }} {{ params.code | raw }}":                           "«42» 42",
		"a{{ '' | raw }}{{ 1 if false }}{{ '' }}{{ none }}{{ 'text' }}":                    `a‹""›‹null›‹"text"›`,
		"{{ tasks.load.output.table }} {{ params.code | safe }}":                           `‹"sales"› ‹"42"›`,
		"{% with v = 1 %}a{{ v }}{% endwith %}":                                            "a‹1›",
		"{% set w %}a = {{ 1 }}{% endset %}{{ w }} OR {{ w }}":                             "a = ‹1› OR a = ‹1›",
		"{% for i in (1, 2) %}{{ i }},{% endfor %}":                                        "‹1›,‹2›,",
		"{% filter upper %}a {{ 'b' }} {{ 1 }}{% endfilter %}":                             `A ‹"B"› ‹1›`,
		"{% filter indent(1, true) %}a\nb{{ 1 }}{% endfilter %}":                           " a\n b‹1›",
		"{% filter indent(params.code) %}a\nb{% endfilter %}":                              `‹"a\n42b"›`,
		"{% filter replace('a', params.code) %}a b{% endfilter %}":                         `‹"42 b"›`,
		macro + "{{ m(1) | trim }}":                                                        "a = ‹1›",
		macro + "{{ m(tasks.load.output) ~ 'x' }}":                                         `‹" a = sales x"›`,
		macro + "{{ [m(1), m(2)] | join('AND') }}":                                         " a = ‹1› AND a = ‹2› ",
		"{{ ['a', 'b'] | map('identifier') | join(', ') }}":                                "«a», «b»",
		"{{ ['a', 'b'] | map('identifier') | join(params.code) }}":                         `«a»‹"42"›«b»`,
		"{{ ['a', 'b'] | join(', ') }}":                                                    `‹"a, b"›`,
		"{{ in_region(params.region) }} {{ days_ago().date() }}":                           `region = ‹"O'Brien"› ‹"2026-03-29"›`,
		"{% macro b() %}({{ caller() }}){% endmacro %}{% call b() %}x{{ 1 }}{% endcall %}": "(x‹1›)",
	} {
		segments, err := parse(source).Segments(sampleRun())
		if got := showSegments(segments); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestSegmentsHaveTheirPlaces(t *testing.T) {
	segments := must(parse("a\né {{ in_region(1) }}{{ 2 }}").Segments(sampleRun()))
	var got []string
	for _, s := range segments {
		got = append(got, fmt.Sprintf("%d:%d", s.Line, s.Column))
	}
	if places := strings.Join(got, " "); places != "1:1 2:6 2:21" {
		t.Errorf("got %s", places)
	}
}

// However the author's blocks wrap a value, it is never part of a Literal, and the pieces make up the text.
func TestAValueNeverBecomesLiteral(t *testing.T) {
	wrappers := []string{
		"a @ b", "@{{ v }}", "{% set s %}@{% endset %}{{ s }}", "{% set s | trim %} @ {% endset %}{{ s | default(v) }}",
		"{% macro m() %}@{% endmacro %}{{ m() }}", "{% macro m() %}@{% endmacro %}{{ [m(), v, m()] | join(v) }}",
		"{% macro m() %}@{% endmacro %}{{ v ~ m() }}", "{% macro m() %}@{% endmacro %}{{ [m(), v] | join(',') }}",
		"{% filter upper %}@{% endfilter %}", "{% filter indent(v, true) %}\n@\nx{% endfilter %}", "{% filter indent %}@\nx{% endfilter %}",
		"{% filter replace('a', v) %}a@{% endfilter %}", "{% for i in [1, 2] %}@{% endfor %}", "{% with w = v %}{{ w }}@{% endwith %}",
	}
	rapid.Check(t, func(t *rapid.T) {
		source := "{{ v }}"
		for _, wrapper := range rapid.SliceOfN(rapid.SampledFrom(wrappers), 1, 4).Draw(t, "wrappers") {
			source = strings.Replace(wrapper, "@", source, 1)
		}
		c := names("v", "§"+rapid.StringOf(rapid.RuneFrom([]rune("§ \n'"))).Draw(t, "value"))
		joined := ""
		for _, s := range must(parse(source).Segments(c)) {
			joined += s.Text
			if s.Kind == template.Literal && strings.ContainsAny(s.Text, "§'") {
				t.Fatalf("%s pastes %q", source, s.Text)
			}
		}
		if want := must(text(source, c)); joined != want {
			t.Fatalf("%s: the pieces make %q, not %q", source, joined, want)
		}
	})
}

func TestPath(t *testing.T) {
	const refused = ""
	for _, c := range []struct{ source, value, want string }{
		{"data/{{ v }}.csv", "2026/a b", "data/2026/a b.csv"},
		{"../in/{{ v }}", "a..b", "../in/a..b"},
		{"/srv/{{ v }}", "/etc", "/srv//etc"},
		{"{{ v }}", "in/a.csv", "in/a.csv"},
		{"{{ v }}", "s3://bucket/a b.csv", "s3://bucket/a b.csv"},
		{"{{ v | raw }}/a", "/..", "/../a"},
		{"s3://b/{{ v }}.csv?x={{ v }}", "%2e/a?#", "s3://b/%252e/a%3F%23.csv?x=%252e%2Fa%3F%23"},
		{"s3://b/{{ v | urlencode }}", "a b", "s3://b/a%20b"},
		{"s3://{{ v }}/a", "bucket", "s3://bucket/a"},
		{"s3://{{ v }}/a", "bucket/other", refused},
		{"file://{{ v }}/etc", "", refused},
		{"data/{{ v }}", "../x", refused},
		{"data/{{ v }}", `a\..\..\x`, refused},
		{"data/.{{ v }}/x", ".", refused},
		{"data/{{ v }}/../x", ".", refused},
		{"data/{{ 1 }}/mine/{{ v }}", "../theirs", refused},
		{"data/{{ v }}", "a\x00", refused},
		{"data{{ v }}", "://host/x", refused},
		{"{{ v }}", "/srv/a.csv", "/srv/a.csv"},
		{"{{ v }}/{{ '../b' }}", "/srv", refused},
		{"{{ v }}", "../a.csv", refused},
		{"{{ v }}/etc/passwd", "", refused},
		{"{{ v }}/{{ 'a b' }}", "s3://bucket", "s3://bucket/a%20b"},
	} {
		if got, err := parse(c.source).Path(names("v", c.value)); got != c.want || (err != nil) != (c.want == refused) {
			t.Errorf("%s with %q: got %q, %v; want %q", c.source, c.value, got, err, c.want)
		}
	}
}

func TestAPathStaysInItsFolder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		folder := rapid.SampledFrom([]string{"", "data/", "/srv/in/", "../up/"}).Draw(t, "folder")
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("../a")), 0, 4, -1)
		source := folder + rapid.SampledFrom([]string{"", ".", "x"}).Draw(t, "start") + "{{ a }}" + piece.Draw(t, "middle") + "{{ b }}"
		a := piece.Draw(t, "a")
		path, err := parse(source).Path(names("a", a, "b", piece.Draw(t, "b")))
		if err != nil || source[0] == '{' && filepath.IsAbs(a) {
			return
		}
		if inside, err := filepath.Rel(filepath.Clean(folder), filepath.Clean(path)); err != nil || !filepath.IsLocal(inside) {
			t.Fatalf("%s gave %q", source, path)
		}
	})
}
