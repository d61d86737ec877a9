package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// A lane is one task's attempts.
type lane struct {
	namedTask
	Critical bool
	Bars     []bar
}

// A bar is a time in the queue, or an attempt. Left and Width are in percent.
type bar struct {
	State       record.State
	Attempt     int
	from, to    time.Time
	Left, Width float64
}

// Took is how long it lasted.
func (b bar) Took() string { return span(b.to.Sub(b.from)) }

func timelinePage(req *request) (*view, error) {
	page, _, tasks, err := req.runView("timeline")
	if err != nil {
		return nil, err
	}
	now := time.Now()
	critical := criticalPath(tasks)
	var lanes []lane
	var all []bar
	for _, task := range tasks {
		if bars := barsOf(task.Task, now); len(bars) > 0 {
			lanes = append(lanes, lane{task, critical[task.Name], bars})
			all = append(all, bars...)
		}
	}
	if req.Has("critical") {
		lanes = slices.DeleteFunc(lanes, func(l lane) bool { return !l.Critical })
	}
	slices.SortStableFunc(lanes, func(a, b lane) int { return a.Bars[0].from.Compare(b.Bars[0].from) })
	shown := paginate(lanes, req.number("from"), pageSize)
	axis := axisOf(all)
	for _, l := range shown.Rows {
		for i := range l.Bars {
			b := &l.Bars[i]
			b.Left = axis.place(b.from)
			b.Width = max(axis.place(b.to)-b.Left, 0.3)
		}
	}
	page.Data["Lanes"] = shown
	page.Data["Axis"] = axis
	return page, nil
}

func barsOf(task *api.Task, now time.Time) (bars []bar) {
	add := func(try api.Try, state record.State) {
		end := cmp.Or(try.EndedAt.Std(), now)
		if try.QueuedAt != nil {
			bars = append(bars, bar{State: record.Queued, Attempt: try.Attempt, from: try.QueuedAt.Std(), to: cmp.Or(try.StartedAt.Std(), end)})
		}
		if try.StartedAt != nil {
			bars = append(bars, bar{State: state, Attempt: try.Attempt, from: try.StartedAt.Std(), to: end})
		}
	}
	for _, try := range task.Earlier {
		if try.Error == "" {
			add(try, record.Success)
		} else {
			add(try, record.Failed)
		}
	}
	// A task that waits for a retry still has the times of the attempt that failed.
	if n := len(task.Earlier); n == 0 || task.Earlier[n-1].Attempt != task.Attempts {
		add(api.Try{Attempt: task.Attempts, QueuedAt: task.QueuedAt, StartedAt: task.StartedAt, EndedAt: task.EndedAt}, task.State)
	}
	return bars
}

// criticalPath leads back from the task that ran last, each time to the one it needs that ended last.
// Only making one of those faster would have ended the run sooner.
func criticalPath(tasks []namedTask) map[string]bool {
	byName := make(map[string]*api.Task, len(tasks))
	var candidates []string
	for _, task := range tasks {
		byName[task.Name] = task.Task
		if task.QueuedAt != nil || task.StartedAt != nil {
			candidates = append(candidates, task.Name)
		}
	}
	slices.Reverse(candidates) // of those that ended together, the one that is written last
	never := time.Unix(1<<40, 0)
	end := func(name string) time.Time { return cmp.Or(byName[name].EndedAt.Std(), never) }
	path := map[string]bool{}
	for len(candidates) > 0 {
		last := slices.MaxFunc(candidates, func(a, b string) int { return end(a).Compare(end(b)) })
		// With some trigger rules, a task starts before all that it needs have ended.
		began := cmp.Or(byName[last].QueuedAt.Std(), byName[last].StartedAt.Std(), end(last))
		path[last] = true
		candidates = slices.DeleteFunc(slices.Clone(byName[last].Needs), func(name string) bool { return byName[name] == nil || end(name).After(began) })
	}
	return path
}

// An axis maps times to percent. It cuts out long times in which nothing happened, such as
// before a retry or a clear, which would otherwise leave the work itself too small to see.
type axis []stretch

// A stretch is a time of work, and the idle time before it.
type stretch struct {
	from, to    time.Time
	Left, Width float64
	CutAt       float64
	Skipped     string
}

// Cut is the width of a cut, in percent.
func (axis) Cut() float64 { return cutWidth }

const (
	cutWidth = 4
	maxCuts  = 6
)

func axisOf(bars []bar) (a axis) {
	slices.SortFunc(bars, func(x, y bar) int { return x.from.Compare(y.from) })
	var busy time.Duration
	var gaps []time.Duration
	var reached time.Time
	for i, b := range bars {
		if i == 0 || b.from.After(reached) {
			if i > 0 {
				gaps = append(gaps, b.from.Sub(reached))
			}
			a = append(a, stretch{from: b.from})
			reached = b.from
		}
		if b.to.After(reached) {
			busy += b.to.Sub(reached)
			reached = b.to
		}
		a[len(a)-1].to = reached
	}
	slices.Sort(gaps)
	kept := busy / 2
	if len(gaps) > maxCuts {
		kept = max(kept, gaps[len(gaps)-maxCuts-1])
	}
	var joined axis
	for _, s := range a {
		if n := len(joined); n > 0 && s.from.Sub(joined[n-1].to) <= kept {
			joined[n-1].to = s.to
		} else {
			joined = append(joined, s)
		}
	}
	joined.scale()
	return joined
}

func (a axis) scale() {
	total := time.Duration(1)
	for _, s := range a {
		total += s.to.Sub(s.from)
	}
	left := 0.0
	room := float64(99 - cutWidth*(len(a)-1))
	for i := range a {
		s := &a[i]
		if i > 0 {
			s.CutAt = left
			s.Skipped = span(s.from.Sub(a[i-1].to))
			left += cutWidth
		}
		s.Left = left
		s.Width = room * float64(s.to.Sub(s.from)) / float64(total)
		left += s.Width
	}
}

func (a axis) place(t time.Time) float64 {
	s := a[max(slices.IndexFunc(a, func(s stretch) bool { return !t.After(s.to) }), 0)]
	return s.Left + s.Width*float64(t.Sub(s.from))/float64(max(s.to.Sub(s.from), 1))
}

// A tick labels a place on the axis with the time since the start.
type tick struct {
	Left  float64
	Label string
}

// Ticks has one at the start of each stretch, and more where there is room.
func (a axis) Ticks() (ticks []tick) {
	const room = 14
	for _, s := range a {
		n := int(s.Width / room)
		for i := range n {
			at := s.from.Add(s.to.Sub(s.from) / time.Duration(n) * time.Duration(i))
			ticks = append(ticks, tick{a.place(at), "+" + span(at.Sub(a[0].from))})
		}
	}
	return ticks
}
