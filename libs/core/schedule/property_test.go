package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
)

// Among these are changes at midnight, of half an hour, of two hours, and of a whole day (Apia, in 2011).
var zoneNames = []string{
	"America/New_York", "America/Santiago", "America/Havana", "America/St_Johns", "America/Nuuk", "America/Sao_Paulo",
	"Europe/Berlin", "Europe/London", "Europe/Dublin", "Africa/Cairo", "Africa/Casablanca", "Asia/Beirut", "Asia/Tehran",
	"Australia/Sydney", "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll",
}

func offset(t time.Time, in *time.Location) time.Duration {
	_, seconds := t.In(in).Zone()
	return time.Duration(seconds) * time.Second
}

// daysOfChange returns the days of a year on which the zone's clocks change.
func daysOfChange(in *time.Location, year int) (days []time.Time) {
	for day := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == year; day = day.AddDate(0, 0, 1) {
		if offset(day, in) != offset(day.AddDate(0, 0, 1), in) {
			days = append(days, day)
		}
	}
	return days
}

// watchTheClock finds the firings in a range as someone would who looked at a wall clock every quarter of an hour.
func watchTheClock(from, to time.Time, in *time.Location, matches func(wall time.Time) bool, everyHour bool) []time.Time {
	const step, margin = 15 * time.Minute, 48 * time.Hour
	seen := map[time.Time][]time.Time{}
	for t := from.Add(-margin); t.Before(to.Add(margin)); t = t.Add(step) {
		wall := t.Add(offset(t, in))
		next := t.Add(step + offset(t.Add(step), in))
		seen[wall] = append(seen[wall], t)
		for skipped := wall.Add(step); skipped.Before(next); skipped = skipped.Add(step) {
			seen[skipped] = []time.Time{t.Add(skipped.Sub(wall))}
		}
	}
	var firings []time.Time
	for wall, times := range seen {
		if !everyHour {
			times = times[len(times)-1:]
		}
		for _, t := range times {
			if matches(wall) && !t.Before(from) && !t.After(to) {
				firings = append(firings, t)
			}
		}
	}
	slices.SortFunc(firings, time.Time.Compare)
	return slices.Compact(firings)
}

func TestNoTickIsMissedOrDoubledAtAClockChange(t *testing.T) {
	random, changes := rand.New(rand.NewPCG(1, 2)), 0
	for _, name := range zoneNames {
		in := zone(name)
		for _, day := range slices.Concat(daysOfChange(in, 2011), daysOfChange(in, 2028), daysOfChange(in, 2040)) {
			changes++
			for _, hourStep := range []int{1, 2, 3, 24} {
				minuteStep := []int{15, 30, 60}[random.IntN(3)]
				minute := 15 * random.IntN(minuteStep/15)
				hour := random.IntN(min(hourStep, 4))
				expression := fmt.Sprintf("%d/%d %d/%d * * *", minute, minuteStep, hour, hourStep)
				from := day.AddDate(0, 0, -2)
				to := day.AddDate(0, 0, 3)
				want := watchTheClock(from, to, in, func(wall time.Time) bool {
					return wall.Minute()%minuteStep == minute && wall.Hour()%hourStep == hour
				}, hourStep == 1)

				made := timetable(schedule.Spec{Expression: expression, Zone: in, Interval: true, Catchup: schedule.Latest})
				var got []time.Time
				for tick := range made.Between(from, to) {
					got = append(got, tick.Logical)
					// Next finds the same tick by searching backwards from any moment before the one after it.
					now := tick.Due.Add(time.Duration(random.Int64N(int64(15 * time.Minute))))
					if back, _ := made.Next(time.Time{}, now, now); back != tick {
						t.Fatalf("%s in %s at %v: want %+v, got %+v", expression, name, now, tick, back)
					}
				}
				if !slices.Equal(got, want) {
					t.Fatalf("%s in %s:\nwant %v\ngot  %v", expression, name, want, got)
				}
			}
		}
	}
	if changes < 4*len(zoneNames) {
		t.Fatalf("only %d clock changes were tried", changes)
	}
}

// A scheduler that is sometimes down or paused asks for ticks, under every kind of Spec.
func TestTicksRiseAndAnswersAreStable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	expressions := []string{"*/20 * * * *", "30 2 * * *", "0 */2 * * *", "every 7m", "every 36h"}
	for range 1500 {
		since := at("2026-03-01").Add(upTo(40 * 24 * time.Hour))
		spec := schedule.Spec{
			Expression: expressions[random.IntN(len(expressions))], Zone: zone(zoneNames[random.IntN(len(zoneNames))]),
			Catchup: []schedule.Catchup{schedule.None, schedule.Latest, schedule.All}[random.IntN(3)], Interval: random.IntN(2) == 0,
		}
		if random.IntN(2) == 0 {
			spec.Start = since.Add(upTo(96*time.Hour) - 72*time.Hour)
		}
		if random.IntN(2) == 0 {
			spec.End = since.Add(24*time.Hour + upTo(96*time.Hour))
		}
		made := timetable(spec)
		last := time.Time{}
		now := since
		for range 10 {
			tick, ok := made.Next(last, since, now)
			if !ok {
				break
			}
			fail := func(problem string) {
				t.Fatalf("%s: %+v, last %v, since %v, now %v: %+v", problem, spec, last, since, now, tick)
			}
			switch {
			case !tick.Due.After(last):
				fail("the ticks do not rise")
			case tick.Logical.Before(spec.Start) || !spec.End.IsZero() && tick.Logical.After(spec.End):
				fail("out of bounds")
			case spec.Catchup == schedule.None && tick.Due.Before(since):
				fail("due before since")
			case spec.Catchup == schedule.All && spec.Interval && !last.IsZero() && !tick.IntervalStart.Equal(last):
				fail("the intervals do not join")
			}
			now = slices.MaxFunc([]time.Time{now, tick.Due}, time.Time.Compare).Add(upTo(time.Minute << random.IntN(12)))
			again, ok := made.Next(last, since, now)
			if !ok || again != tick && (spec.Catchup == schedule.All || !again.Due.After(tick.Due) || again.Due.After(now)) {
				fail(fmt.Sprintf("the answer became %+v", again))
			}
			last = again.Due
			if random.IntN(5) == 0 {
				now = now.Add(upTo(48 * time.Hour))
				since = now
			}
		}
	}
}
