package schedule_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/schedule"
)

func TestEveryTickRunsOrIsInAGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := schedule.Spec{
			Expression: rapid.SampledFrom([]string{"20 */3 * * *", "0 5 * * 1-5", "every 7h"}).Draw(t, "expression"),
			Catchup:    rapid.SampledFrom([]schedule.Catchup{schedule.None, schedule.Latest}).Draw(t, "catchup"),
			Interval:   rapid.Bool().Draw(t, "interval"),
		}
		made := timetable(spec)
		deployed := at("2026-03-02 09:30")
		now := deployed
		var progress schedule.Progress
		var accounted []schedule.Tick
		for _, hours := range rapid.SliceOfN(rapid.IntRange(0, 100), 1, 8).Draw(t, "hours") {
			now = now.Add(time.Duration(hours) * time.Hour)
			tick, _ := made.Next(made.Last(progress), deployed, now)
			if tick.Due.After(now) {
				continue
			}
			if gap, after, missed := made.PassedOver(progress, deployed, tick); missed {
				all, err := gap.All()
				listed := slices.Collect(all)
				if err != nil || int64(len(listed)) != gap.Ticks {
					t.Fatalf("%+v lists %d ticks: %v", gap, len(listed), err)
				}
				accounted = append(accounted, listed...)
				progress = after
			}
			if rapid.Bool().Draw(t, "has room") {
				accounted = append(accounted, tick)
				progress = made.Advance(progress, tick)
			}
		}
		isPast := func(tick schedule.Tick) bool { return tick.Due.Before(deployed) }
		var want []schedule.Tick
		for tick := range made.Coming(deployed) {
			if tick.Due.After(progress.LastDue) {
				break
			}
			want = append(want, tick)
		}
		if got, want := slices.DeleteFunc(accounted, isPast), slices.DeleteFunc(want, isPast); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
