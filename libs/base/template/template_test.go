package template_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// What Sluice shares with Jinja is tested by the case files of scripts/cases.

func TestText(t *testing.T) {
	const row = "{% set row = tasks.totals.output[0] %}"
	for source, want := range map[string]string{
		"{{ yesterday_ds }} {{ ds }} {{ tomorrow_ds_nodash }} {{ ts }}":                                                 "2026-03-29 2026-03-30 20260331 2026-03-30T00:30:00+02:00",
		"{{ data_interval_start | ds }} {{ logical_date.subtract(days=1) }}":                                            "2026-03-30 2026-03-29 00:30:00+01:00",
		"{{ logical_date.in_tz('America/New_York') | ts_nodash_with_tz }}":                                              "20260329T183000-0400",
		"{{ run.id }} {{ run.workflow }} {{ run.attempt }} {{ dag_run.conf }}":                                          "r1 daily_sales 2 {}",
		"{{ tasks.load.state }} {{ tasks.load.output }}":                                                                "success sales",
		"{{ tasks.load.output.row_count }} {{ tasks.load.output['connection'] }}":                                       "7 local",
		"{{ ti.xcom_pull('count', key='n') }} {{ ti.xcom_pull(['count', 'no']) }}":                                      "3 [{'n': 3}, None]",
		"{{ params.items }} {{ params.items() | length }}":                                                              "mine 5",
		"{{ days_ago() | ds }} {{ macros.days_ago(n=30).month }}":                                                       "2026-03-29 2",
		"{{ tasks.huge is defined }} {{ tasks.huge.output is defined }}":                                                "True True",
		row + "{{ row.revenue }} {{ row['REVENUE'] * 2 }} {{ 'ID' in row }}":                                            "12.50 25.00 True",
		row + "{{ row.revenue + 0.1 }} {{ row.revenue / 4 }} {{ -row.revenue }}":                                        "12.60 3.125 -12.50",
		row + "{{ row.revenue // 5 }} {{ row.revenue % -5 }} {{ row.revenue|int }}":                                     "2.0 -2.50 12",
		row + "{{ row.revenue == 12.5 }} {{ row.revenue > 12 }}":                                                        "True True",
		row + "{{ row.revenue | round }} {{ '%.3f' % row.revenue }}":                                                    "12.0 12.500",
		row + "{{ row.id + 1 }} {{ '{:,}'.format(row.id) }} {{ row.id is even }}":                                       "12345678901234567891 12,345,678,901,234,567,890 True",
		row + "{{ row | tojson }} {{ [row.revenue, 12.5] | unique | list }}":                                            `{"Revenue": 12.50, "id": 12345678901234567890} [12.50]`,
		"{{ macros.uuid.uuid4().hex | length }} {{ macros.datetime.now().year > 2025 }} {{ 0 <= macros.random() < 1 }}": "32 True True",
		"{{ macros.datetime_diff_for_humans(days_ago(3), logical_date) }} {{ dag }}":                                    "3 days before <DAG: daily_sales>",
		"no tags\r\nhere\n": "no tags\nhere",
	} {
		if got, err := text(source, sampleRun()); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestErrorsNameTheCauseAndThePlace(t *testing.T) {
	for kind, cases := range map[template.ErrorKind]map[string]string{
		template.Syntax: {
			"a\né {{ ds | uper }}":           `line 2, column 11: unknown filter "uper"; did you mean "upper"?`,
			"{{ 1 is defnied }}":             `did you mean "defined"?`,
			"x\n{% for a in b %}":            "line 2, column 4: {% for %} is never closed with {% endfor %}",
			"{% for a in b %}{% endif %}":    "expected {% endfor %}, not {% endif %}",
			"{% include 'a' %}":              "{% include %} is not supported",
			"  {{ ds":                        "line 1, column 3: this tag is never closed",
			"docker inspect {{ .State }}":    "{% raw %}",
			"{{ 007 }}":                      "cannot start with 0",
			"{{ f(a=1, 2) }}":                "without a name",
			"{{ " + strings.Repeat("(", 600): "more than 500 levels",
		},
		template.Undefined: {
			"{{ dss }}":                     `line 1, column 4: "dss" is undefined; did you mean "ds"?`,
			"\n{{ params.regoin | upper }}": `line 2, column 11: params has no "regoin"; did you mean "region"?`,
			"{{ params.ids[5] }}":           "params.ids, which is a list, has no item 5",
			"{{ ds.uper() }}":               `did you mean "upper"?`,
			"{{ macros.yaml }}":             `macros has no "yaml"`,
			"ab {{ broken() }}":             `line 1, column 7: in the macro broken: "nope" is undefined`,
			"{{ in_region() }}":             `in_region was called without its argument "r"`,
		},
		template.Runtime: {
			"{{ 1 + params.code }}":             "line 1, column 6: cannot apply + to a whole number and text",
			"{{ tasks.huge.output }}":           "too many rows",
			"{{ tasks.huge }}":                  "too many rows",
			"{{ var.value.env }}":               `there is no variable "env"`,
			"{{ ds.split('-', sep='-') }}":      `split got its argument "sep" twice`,
			"{{ ds.upper }}":                    "upper is a function",
			"{{ ds() }}":                        "ds, which is text, is not a function",
			"{{ macros.timedelta(day=1) }}":     `did you mean "days"?`,
			"{{ logical_date.strftime('%Q') }}": "%Q is not a supported directive",
			"{{ ['a'] | map('ra' ~ 'w') }}":     "only apply raw if that name is written out",
		},
	} {
		for source, message := range cases {
			_, err := text(source, sampleRun())
			wantError(t, source, err, kind, message)
		}
	}
	if _, err := text("{{ tasks.huge.output }}", sampleRun()); !errors.Is(err, errTooManyRows) {
		t.Errorf("the Failure's error is lost in %v", err)
	}
}

func TestLimits(t *testing.T) {
	const doubled = "{% set ns = namespace(v=['aaaaaaaaaaaaaaaa' * 99]) %}{% for i in range(60) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}"
	for source, message := range map[string]string{
		"{{ 'x' * 16000001 }}":                                     "16 MB",
		"{{ [0] * 10 ** 12 }}":                                     "16 MB",
		"{{ '%99999999999999999999d' % 1 }}":                       "16 MB",
		"{{ 'a'.center(10 ** 10) }}":                               "16 MB",
		"{{ ('a' * 9000).replace('a', 'b' * 9000) }}":              "16 MB",
		"{{ range(1000) | join('x' * 100000) }}":                   "16 MB",
		"{% for i in range(100) %}{{ 'x' * 1000000 }}{% endfor %}": "16 MB",
		doubled + "{{ ns.v }}":                                     "the limit of",
		doubled + "{{ ns.v | tojson }}":                            "the limit of",
		doubled + "{{ ns.v == ns.v }}":                             "1 second",
		"{{ range(10 ** 9) }}":                                     "100,000",
		"{{ 9 ** (9 ** 9) }}":                                      "4300 digits",
		"{{ macros.json.loads('1e999999999') + 1 }}":               "4300 digits",
		"{{ logical_date.add(years=9000) }}":                       "years 1 to 9999",
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}":          "100 calls deep",
		"{% set l = [] %}{% do l.append(l) %}{{ l }}":              "contains itself",
		"{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}": "1 second",
	} {
		_, err := text(source, sampleRun())
		wantError(t, source, err, template.Runtime, message)
	}
	if got, err := text("{{ 'x' * 16000000 }}", nil); len(got) != 16_000_000 {
		t.Errorf("output at the limit: %v", err)
	}
}

func TestALookUpDoesNotCountTowardsTheTimeLimit(t *testing.T) {
	slow := template.Lazy(func() (template.Value, error) {
		<-time.After(1100 * time.Millisecond) // the delay is what is under test
		return "ok", nil
	})
	const busy = "{% for i in range(5000) %}{% endfor %}"
	if got, err := text(busy+"{{ slow }}"+busy, names("slow", slow)); got != "ok" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestLookUpsAreMadeOnceAndOnlyIfRead(t *testing.T) {
	var asked []string
	connection := dict(`{"port": 5, "extra_dejson": {"a": 1}}`)
	c := &template.Context{
		Variable:   func(name string) (string, bool, error) { asked = append(asked, name); return `{"n": 1}`, true, nil },
		Connection: func(id string) (*template.Dict, error) { asked = append(asked, id); return connection, nil },
	}
	got, err := text("{{ var.value.a | length }} {{ var.json.a.n }} {{ conn.db.port + conn.get('db').port }}"+
		"{{ var.value.b if false }} {{ conn.db.conn_id }} {{ conn.db.extra }}", c)
	if got != `8 1 10 db {"a": 1}` || connection.Len() != 2 || !slices.Equal(asked, []string{"a", "db"}) {
		t.Errorf("got %q, %v after asking for %q", got, err, asked)
	}
}

func TestRenderTree(t *testing.T) {
	const written = `{"{{ ds }}":["{{ params.ids }}","{{ params.code }}","{{ 1 }}{{ 2 }}"," {{ 1 }}","{{ 1 }}\n","line\n",1.10],` +
		`"table":"{{ tasks.load.output }}","lazy":"{{ tasks.totals }}","date":"{{ [logical_date, logical_date.date()] }}",` +
		`"once":"{{ '{{ ds }}' }}","keys":"{{ {1: (2, range(1))} }}","span":"{{ macros.timedelta(seconds=-90.5) }}"}`
	const want = `{"{{ ds }}":[[3,1,2],"42","12"," 1",1,"line\n",1.10],` +
		`"table":{"connection":"local","table":"sales","row_count":7},"lazy":{"output":[{"Revenue":12.50,"id":12345678901234567890}]},` +
		`"date":["2026-03-30T00:30:00+02:00","2026-03-30"],"once":"{{ ds }}","keys":{"1":[2,[0]]},"span":"-PT90.5S"}`
	tree := dict(written)
	rendered := must(template.RenderTree(tree, sampleRun()))
	if got := string(must(template.ToJSON(rendered))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if after := string(must(template.ToJSON(tree))); after != written {
		t.Errorf("the tree became %s", after)
	}
	_, err := template.RenderTree(dict(`{"a": ["{{ ds }}", "\n{{ 1 +"]}`), sampleRun())
	wantError(t, "a nested string", err, template.Syntax, "line 2, column 1")
}

func TestNativeDates(t *testing.T) {
	for source, want := range map[string]template.TimeKind{
		"{{ logical_date }}": template.ZonedTime, "{{ logical_date.naive() }}": template.NaiveTime, "{{ logical_date.date() }}": template.Date,
	} {
		at, kind, ok := template.AsTime(must(parse(source).Native(sampleRun())))
		if !ok || kind != want || at.Day() != 30 {
			t.Errorf("%s: got %v, %v, %v", source, at, kind, ok)
		}
	}
}

func TestRenderingsShareAContextWithoutChangingIt(t *testing.T) {
	c := sampleRun()
	before := string(must(template.ToJSON(c.Params)))
	parsed := parse(`{% do params.ids.sort() %}{% do params.ids.append(9) %}{% do params.nested.list.append(1) %}` +
		`{% do params.pop('code') %}{% do params.update(region=1) %}{% set own = [] %}{% do own.append(1) %}{{ params }} {{ own }}`)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			const want = "{'region': 1, 'ids': [1, 2, 3, 9], 'items': 'mine', 'nested': {'list': [1]}} [1]"
			if got, err := parsed.Text(c); got != want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	group.Wait()
	if after := string(must(template.ToJSON(c.Params))); after != before {
		t.Errorf("params became %s", after)
	}
}

func TestEveryBuiltinIsDefined(t *testing.T) {
	for _, name := range template.Builtins() {
		if got, err := text("{{ "+name+" is defined }}", sampleRun()); got != "True" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestParseMacroRefusesABadSignature(t *testing.T) {
	for _, signature := range []string{"", "a b", "a(", "a(x, x)", "a(x=1, y)", "a() %} b", "1()"} {
		_, err := template.ParseMacro(signature, "")
		wantError(t, signature, err, template.Syntax, "in the signature")
	}
}

func TestNearest(t *testing.T) {
	known := []string{"retries", "retry_delay", "type", "id", "x"}
	for name, want := range map[string]string{"retrys": "retries", "tpye": "type", "TYPE": "type", "retry-delay": "retry_delay", "banana": "", "y": ""} {
		if got, ok := template.Nearest(name, known); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
