package schedule_test

import (
	"iter"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
)

const layout = "2006-01-02 15:04:05.999"

// at reads a time in UTC, from a date down to fractions of a second. No text is the zero time.
func at(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	const midnight = "2006-01-02 00:00:00"
	t, err := time.Parse(layout, text+midnight[min(len(text), len(midnight)):])
	if err != nil {
		panic(err)
	}
	return t
}

func zone(name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return location
}

func timetable(spec schedule.Spec) *schedule.Timetable {
	made, err := schedule.New(spec)
	if err != nil {
		panic(err)
	}
	return made
}

// logicalDates lists the first few ticks.
func logicalDates(ticks iter.Seq[schedule.Tick], format string, most int) string {
	var dates []string
	for tick := range ticks {
		dates = append(dates, tick.Logical.Format(format))
		if len(dates) == most {
			break
		}
	}
	return strings.Join(dates, ", ")
}

func TestNext(t *testing.T) {
	const none, latest, all = schedule.None, schedule.Latest, schedule.All
	for _, c := range []struct {
		name, expression      string
		catchup               schedule.Catchup
		interval              bool
		start, end            string
		last, since, now, due string
	}{
		{name: "none leaves out a tick before deployment", expression: "0 5 * * *", catchup: none, since: "2026-03-02 06", now: "2026-03-02 06", due: "2026-03-03 05"},
		{name: "latest runs it", expression: "0 5 * * *", catchup: latest, since: "2026-03-02 06", now: "2026-03-02 06", due: "2026-03-02 05"},
		{name: "none leaves out a pause", expression: "0 5 * * *", catchup: none, last: "2026-03-02 05", since: "2026-03-09 06", now: "2026-03-09 06", due: "2026-03-10 05"},
		{name: "none runs the latest tick of an outage", expression: "0 5 * * *", catchup: none, last: "2026-03-02 05", since: "2026-03-01", now: "2026-03-09 06", due: "2026-03-09 05"},
		{name: "all makes up for a pause", expression: "0 5 * * *", catchup: all, last: "2026-03-02 05", since: "2026-03-09 06", now: "2026-03-09 06", due: "2026-03-03 05"},
		{name: "all begins at deployment without a start", expression: "0 5 * * *", catchup: all, since: "2026-03-02 06", now: "2026-03-09", due: "2026-03-03 05"},
		{name: "a later start holds", expression: "0 5 * * *", catchup: all, start: "2026-06-01", last: "2026-03-02 05", since: "2026-03-03", now: "2026-03-09", due: "2026-06-01 05"},
		{name: "an outage keeps the final tick", expression: "0 5 * * *", catchup: none, end: "2026-03-05", last: "2026-03-02 05", since: "2026-03-01", now: "2026-04-01", due: "2026-03-04 05"},
		{name: "an outage keeps the final interval", expression: "0 5 * * *", catchup: latest, interval: true, end: "2026-03-05", last: "2026-03-02 05", since: "2026-03-01", now: "2026-04-01", due: "2026-03-05 05"},
		{name: "nothing follows the final tick", expression: "0 5 * * *", catchup: latest, end: "2026-03-05", last: "2026-03-04 05", since: "2026-03-01", now: "2026-04-01"},
		{name: "an interval begins at deployment", expression: "every 15m", catchup: none, since: "2026-03-02 06:07:08.5", now: "2026-03-02 06:07:08.6", due: "2026-03-02 06:07:09"},
		{name: "and not a period before", expression: "every 15m", catchup: latest, since: "2026-03-02 06:07:08.5", now: "2026-03-02 06:07:08.6", due: "2026-03-02 06:07:09"},
		{name: "an interval keeps its phase over an outage", expression: "every 1h30m", catchup: none, last: "2026-03-02 06:07", since: "2026-03-01", now: "2026-03-03 06:00", due: "2026-03-03 04:37"},
		{name: "centuries cost nothing", expression: "every 2s", catchup: latest, last: "1700-01-01 00:00:01", since: "1700-01-01", now: "2900-01-01", due: "2899-12-31 23:59:59"},
		{name: "nor with cron", expression: "* * * * *", catchup: latest, last: "1700-01-01", since: "1700-01-01", now: "2900-01-01 00:00:30", due: "2900-01-01"},
		{name: "once runs at deployment", expression: "@once", catchup: none, since: "2026-03-02", now: "2026-03-09", due: "2026-03-02"},
		{name: "once runs although its start is past", expression: "@once", catchup: none, start: "2026-01-01", since: "2026-03-02", now: "2026-03-09", due: "2026-03-02"},
		{name: "once runs once", expression: "@once", catchup: all, last: "2026-03-02", since: "2026-03-05", now: "2026-03-09"},
	} {
		spec := schedule.Spec{Expression: c.expression, Catchup: c.catchup, Interval: c.interval, Start: at(c.start), End: at(c.end)}
		tick, ok := timetable(spec).Next(at(c.last), at(c.since), at(c.now))
		if ok != (c.due != "") || !tick.Due.Equal(at(c.due)) {
			t.Errorf("%s: want %q, got %v, %v", c.name, c.due, tick.Due, ok)
		}
	}
}

func TestExpressions(t *testing.T) {
	for expression, want := range map[string]string{
		"@DAILY":          "2026-01-01, 2026-01-02, 2026-01-03",
		"0 0 5/20 * *":    "2026-01-05, 2026-01-25, 2026-02-05",
		"0 0 30-L * *":    "2026-01-30, 2026-01-31, 2026-03-30",
		"0 0 L-2 * *":     "2026-01-29, 2026-02-26, 2026-03-29",
		"0 0 LW * *":      "2026-01-30, 2026-02-27, 2026-03-31",
		"0 0 31W * *":     "2026-01-30, 2026-02-27, 2026-03-31",
		"0 0 */1 * mon":   "2026-01-01, 2026-01-02, 2026-01-03",
		"0 0 * * L5,L0":   "2026-01-25, 2026-01-30, 2026-02-22",
		"0 0 * 2 mon#5":   "2044-02-29, 2072-02-29, 2112-02-29",
		"0 0 30 2 wed":    "2026-02-04, 2026-02-11, 2026-02-18",
		" 0  0 1 jul * ":  "2026-07-01, 2027-07-01, 2028-07-01",
		"Every 1d 24h":    "2026-01-01, 2026-01-03, 2026-01-05",
		"0 0 * * mon-sun": "2026-01-01, 2026-01-02, 2026-01-03",
	} {
		ticks := timetable(schedule.Spec{Expression: expression}).Coming(at("2026-01-01"))
		if got := logicalDates(ticks, time.DateOnly, 3); got != want {
			t.Errorf("%s: want %s, got %s", expression, want, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for expression, want := range map[string]string{
		"":                        "five fields",
		"0 0 5 * * *":             "five fields",
		"TZ=Asia/Tokyo 0 5 * *":   "the minute takes",
		"@every 5m":               `"every 5m"`,
		"0 24 * * *":              `the hour takes 0 to 23, not "24"`,
		"0 , * * *":               "the hour takes",
		"*-5 * * * *":             "the minute takes",
		"0 0 * * 5L":              "L5",
		"0 0 30 2 *":              "never fires",
		"0 0 31 apr,jun,sep,11 ?": "never fires",
		"every":                   "not a duration",
		"every 1h30":              "not a duration",
		"every 0s":                "whole number of seconds",
		"every 1500ms":            "whole number of seconds",
		"every 9999w":             "hundred years",
	} {
		if _, err := schedule.New(schedule.Spec{Expression: expression}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", expression, want, err)
		}
	}
	for _, spec := range []schedule.Spec{{Catchup: "some"}, {Start: at("2026-01-02"), End: at("2026-01-01")}} {
		spec.Expression = "@daily"
		if _, err := schedule.New(spec); err == nil {
			t.Errorf("%+v was accepted", spec)
		}
	}
}

func TestBetween(t *testing.T) {
	for _, c := range []struct {
		spec schedule.Spec
		want string
	}{
		{schedule.Spec{Expression: "@daily"}, "02 00:00, 03 00:00, 04 00:00"},
		{schedule.Spec{Expression: "@daily", Interval: true}, "02 00:00, 03 00:00, 04 00:00"},
		{schedule.Spec{Expression: "@daily", Start: at("2026-03-03"), End: at("2026-03-03")}, "03 00:00"},
		{schedule.Spec{Expression: "every 1d"}, "02 00:00, 03 00:00, 04 00:00"},
		{schedule.Spec{Expression: "every 1d", Start: at("2020-01-01 06:10")}, "02 06:10, 03 06:10"},
		{schedule.Spec{Expression: "@once", Start: at("2026-03-03")}, "03 00:00"},
		{schedule.Spec{Expression: "@once", Start: at("2026-03-01")}, ""},
	} {
		if got := logicalDates(timetable(c.spec).Between(at("2026-03-02"), at("2026-03-04")), "02 15:04", 9); got != c.want {
			t.Errorf("%+v: want %q, got %q", c.spec, c.want, got)
		}
	}
}

func TestManual(t *testing.T) {
	asked := at("2026-03-02 09:30")
	for spec, want := range map[schedule.Spec][2]time.Time{
		{Expression: "0 5 * * *"}:                 {asked, asked},
		{Expression: "@once", Interval: true}:     {asked, asked},
		{Expression: "0 5 * * *", Interval: true}: {at("2026-03-01 05"), at("2026-03-02 05")},
		{Expression: "every 2h", Interval: true}:  {at("2026-03-02 07:30"), asked},
	} {
		got := timetable(spec).Manual(asked)
		if got != (schedule.Tick{Due: asked, Logical: asked, IntervalStart: want[0], IntervalEnd: want[1]}) {
			t.Errorf("%+v: want %v, got %+v", spec, want, got)
		}
	}
}

func TestAManualRunForATickHasItsInterval(t *testing.T) {
	for _, c := range []struct {
		spec            schedule.Spec
		asked, from, to string
	}{
		{schedule.Spec{Expression: "20 */3 * * *"}, "2026-06-01 06:20", "2026-06-01 06:20", "2026-06-01 09:20"},
		{schedule.Spec{Expression: "@monthly"}, "2026-06-01 00", "2026-06-01 00", "2026-07-01 00"},
		{schedule.Spec{Expression: "0 5 * * *"}, "2026-06-01 00", "2026-06-01 05", "2026-06-02 05"},
		{schedule.Spec{Expression: "0 5 * * TUE"}, "2026-06-01 00", "2026-05-19 05", "2026-05-26 05"},
		{schedule.Spec{Expression: "every 2h"}, "2026-06-01 06", "2026-06-01 06", "2026-06-01 08"},
		{schedule.Spec{Expression: "every 2h", Start: at("2026-01-01 00:10")}, "2026-06-01 06:10", "2026-06-01 06:10", "2026-06-01 08:10"},
		{schedule.Spec{Expression: "every 1d", Start: at("2026-01-01 03"), Catchup: schedule.All}, "2026-06-01 00", "2026-06-01 03", "2026-06-02 03"},
	} {
		c.spec.Interval = true
		got := timetable(c.spec).Manual(at(c.asked))
		if got != (schedule.Tick{Due: at(c.asked), Logical: at(c.asked), IntervalStart: at(c.from), IntervalEnd: at(c.to)}) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestSinceDeploySkipsOnlyWhatCameBeforeTheDeployment(t *testing.T) {
	made := timetable(schedule.Spec{Expression: "every 1d", Start: at("2021-01-01 03"), Catchup: schedule.SinceDeploy})
	deployed := at("2026-06-01 12")
	now := at("2026-06-09 12")
	first, _ := made.Next(time.Time{}, deployed, now)
	afterAPause, _ := made.Next(first.Due, now, now)
	if !first.Due.Equal(at("2026-06-02 03")) || !afterAPause.Due.Equal(at("2026-06-03 03")) {
		t.Errorf("got %v and %v", first.Due, afterAPause.Due)
	}
}

func FuzzNew(f *testing.F) {
	for _, seed := range []string{"*/15 22-2 L,15W nov-feb fri-mon", "0 0 ? * L5,1#2", "@quarterly", "every 1h30m", "5/20 1,2 29 2 *"} {
		f.Add(seed)
	}
	berlin := zone("Europe/Berlin")
	now := at("2026-03-29 00:59")
	f.Fuzz(func(t *testing.T, expression string) {
		made, err := schedule.New(schedule.Spec{Expression: expression, Zone: berlin, Interval: true})
		if err != nil {
			return
		}
		if tick, ok := made.Next(time.Time{}, now, now); !ok || tick.Due.Before(now) || tick.Logical.After(tick.Due) {
			t.Fatalf("%+v, %v", tick, ok)
		}
	})
}

func BenchmarkNext(b *testing.B) {
	made := timetable(schedule.Spec{Expression: "0 5 * * *", Zone: zone("Europe/Berlin")})
	last := at("2026-03-02 04")
	for b.Loop() {
		made.Next(last, last, last)
	}
}

func TestABackfillOfAnIntervalHasTheTicksThatRanLive(t *testing.T) {
	deployed := at("2026-03-02").Add(14*time.Hour + 3*time.Minute)
	for _, spec := range []schedule.Spec{
		{Expression: "every 1d"}, {Expression: "every 7h", Start: at("2026-01-01")}, {Expression: "every 7h", Start: at("2026-01-01"), Interval: true},
	} {
		made, err := schedule.New(spec)
		if err != nil {
			t.Fatal(err)
		}
		var live []schedule.Tick
		for tick := range made.Coming(deployed) {
			live = append(live, tick)
			if len(live) == 5 {
				break
			}
		}
		for _, last := range []time.Time{{}, live[4].Due} {
			if got := slices.Collect(made.Aligned(last, deployed).Between(live[0].Logical, live[4].Logical)); !slices.Equal(got, live) {
				t.Errorf("%+v: backfills %v, but ran %v", spec, got, live)
			}
		}
	}
}
