package template_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

func TestIntegersNeverOverflow(t *testing.T) {
	parsed := parse("{{ a + b }} {{ a - b }} {{ a * b }} {{ a // b }} {{ a % b }} {{ -a }}")
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Filter(func(n int64) bool { return n != 0 }).Draw(t, "b")
		x := big.NewInt(a)
		y := big.NewInt(b)
		ratio := new(big.Rat).SetFrac(x, y)
		floor := new(big.Int).Div(ratio.Num(), ratio.Denom())
		want := fmt.Sprint(new(big.Int).Add(x, y), new(big.Int).Sub(x, y), new(big.Int).Mul(x, y),
			floor, new(big.Int).Sub(x, new(big.Int).Mul(floor, y)), new(big.Int).Neg(x))
		if got, err := parsed.Text(names("a", a, "b", b)); got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func TestAPrintedValueReadsBackAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := names("v", template.NewList(rapid.String().Draw(t, "text"), rapid.Float64().Draw(t, "float"), rapid.Int64().Draw(t, "int")))
		source := "{{ v == " + must(text("{{ v }}", c)) + " }}"
		if got, err := text(source, c); got != "True" {
			t.Fatalf("%s: got %s, %v", source, got, err)
		}
	})
}

func TestDatesAgreeAcrossZones(t *testing.T) {
	parsed := parse(`{% set t = logical_date %}{% set f = '%Y%m%d %H%M%S %f %z' %}{{ [
		macros.datetime.strptime(t.strftime(f), f) == t, macros.datetime.fromisoformat(ts) == t,
		t.start_of('day') <= t <= t.end_of('day'), t.start_of('day') | ds == ds, t.replace(year=t.year) == t,
		macros.ds_add(yesterday_ds, 2) == tomorrow_ds, (t.add(hours=30) - t).in_hours() == 30] }}`)
	zones := []string{"UTC", "Europe/Budapest", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kathmandu"}
	rapid.Check(t, func(t *rapid.T) {
		date := time.UnixMicro(rapid.Int64Range(1e15, 2e15).Draw(t, "instant")).In(must(time.LoadLocation(rapid.SampledFrom(zones).Draw(t, "zone"))))
		if _, change := date.ZoneBounds(); !change.IsZero() {
			date = change.Add(time.Duration(rapid.IntRange(-90, 90).Draw(t, "minutes from a change")) * time.Minute)
		}
		if got, err := parsed.Text(&template.Context{LogicalDate: date}); err != nil || strings.Contains(got, "False") {
			t.Fatalf("at %v: got %s, %v", date, got, err)
		}
	})
}

// exercise uses a source in every way. Nothing may panic, and every error must have a place.
func exercise(fatalf func(string, ...any), source string, c *template.Context) {
	parsed, err := template.Parse(source)
	errs := []error{err}
	if err == nil {
		parsed.Refs()
		v, nativeErr := parsed.Native(c)
		_, shellErr := parsed.Shell(c)
		_, pathErr := parsed.Path(c)
		_, strErr := template.Str(v)
		errs = []error{nativeErr, shellErr, pathErr, strErr}
	}
	for _, err := range errs {
		var fault *template.Error
		if err != nil && (!errors.As(err, &fault) || fault.Line < 1 || fault.Column < 1) {
			fatalf("%s: %#v has no place", source, err)
		}
	}
}

func TestWrongArgumentsAreErrorsAndNotCrashes(t *testing.T) {
	values := strings.Fields(`none true 0 -1 2 2.5 1e999 (1e999-1e999) 10**30 9223372036854775807 '' 'a' 'day' '%' '{' '%s' '{:5}' [] [1,'a'] [[1,2]]
		(1,2) {} {1:2} nope logical_date logical_date.date() logical_date.time() logical_date.naive() logical_date.tz
		macros.timedelta(1) (logical_date-days_ago()) macros.dateutil.relativedelta.relativedelta(day=0) tasks.load.output
		tasks.totals.output tasks.totals.output[0].revenue range(3) namespace() range ds|raw dag_run.conf`)
	uses := strings.Fields(`|abs |attr |batch |center |d |dictsort |ds |e |filesizeformat |first |float |format |groupby |identifier |indent |int
		|items |join |length |map |max |random |replace |reverse |round |select |selectattr |slice |sort |string |sum |title |tojson |trim
		|truncate |unique |urlencode |wordwrap .format .split .rsplit .find .center .zfill .partition .startswith .join .pop .insert .index
		.get .update .setdefault .sort .replace .set .at .on .add .diff .diff_for_humans .start_of .end_of .nth_of .last_of .next .in_tz
		.isoformat .strftime .in_months .astimezone + - * / // % ** < == ~ ~macros.datetime ~macros.datetime.fromtimestamp
		~macros.datetime.combine ~macros.datetime.strptime ~macros.timedelta ~macros.ds_add ~macros.json.dumps ~macros.datetime_diff_for_humans
		~macros.dateutil.relativedelta.relativedelta ~range ~dict ~ti.xcom_pull`)
	c := sampleRun()
	for _, use := range append(uses, " in ", " is sameas", " is divisibleby") {
		for i, self := range values {
			exercise(t.Fatalf, fmt.Sprintf("{{ (%s)%s() }}", self, use), c)
			for j, first := range values {
				exercise(t.Fatalf, fmt.Sprintf("{{ (%s)%s(%s) }}", self, use, first), c)
				exercise(t.Fatalf, fmt.Sprintf("{{ (%s)%s(%s, %s) }}", self, use, first, values[(i+j)%len(values)]), c)
			}
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		"a {{- ds[:4] ~ '\\x41\\n' | upper -}} {# b #}{% raw -%} {{ {%- endraw %}",
		"{% for k, (a, b) in {1: (2, 3.5e1)}.items() if k recursive %}{{ loop.index + a ** b }}{% else %}x{% endfor %}",
		"{% macro m(a, b=0x1f) %}{{ caller(*[a]) }}{% endmacro %}{% call(x) m(1) %}{{ x is not odd }}{% endcall %}",
		"{% set t | trim %}{{ '%-5.2f %(a)s' % 1 }}{% endset %}{% with a = '{0[a]!r:>{w},.2f}'.format(params, w=1) %}{% endwith %}",
		"{{ macros.datetime.strptime('1 jan', '%d %b').strftime('%-d %c') }} {{ logical_date.format('Do [x] SSS') }}",
		"echo \"$(cat <<-'E'\n{{ ds }}\nE\n)\" ${x:-{{ 1 }}} $(( {{ 2 }} )) `a {{ params.region }}` # {{ 3 }}",
		"declare -a x=([{{ 1 }}]={{ ds }}); coproc a {{ ds }}; time [[ {{ 1 }} -eq 1 ]] | sh >&{{ 2 }}",
	} {
		f.Add(seed)
	}
	c := sampleRun()
	f.Fuzz(func(t *testing.T, source string) {
		exercise(t.Fatalf, source, c)
		if _, err := template.ParseMacro(source, "a"); err != nil && !errors.As(err, new(*template.Error)) {
			t.Fatalf("as a signature: %#v", err)
		}
	})
}
