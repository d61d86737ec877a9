package web

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

func TestTheCriticalPathFollowsWhatEachTaskWaitedFor(t *testing.T) {
	ran := func(name string, from, to int, needs ...string) namedTask {
		return namedTask{name, &api.Task{Needs: needs, QueuedAt: api.NewTime(second(from)), EndedAt: api.NewTime(second(to))}}
	}
	path := criticalPath([]namedTask{
		ran("quick", 0, 1), ran("slow", 0, 5), ran("late", 0, 7), ran("join", 5, 9, "quick", "slow", "late"), {"never", &api.Task{Needs: []string{"join"}}},
	})
	if got := slices.Sorted(maps.Keys(path)); !slices.Equal(got, []string{"join", "slow"}) {
		t.Errorf("the path is %v", got)
	}
}

func TestAnHourOfNothingDoesNotHideTwoSecondsOfWork(t *testing.T) {
	a := axisOf([]bar{{from: second(3601), to: second(3602)}, {from: second(0), to: second(1)}})
	if first := a.place(second(1)); len(a) != 2 || a[1].Skipped != "1 h 0 min" || first < 40 || a.place(second(3601)) != first+cutWidth {
		t.Errorf("the axis is %+v", a)
	}
}

func TestOnlyThisSiteIsRedirectedTo(t *testing.T) {
	for _, location := range []string{"", "//other.example", `/\other.example`, "https://other.example", "/\t/other.example", "javascript:1"} {
		if got := localPath(location); got != "/" {
			t.Errorf("%q leads to %q", location, got)
		}
	}
}
