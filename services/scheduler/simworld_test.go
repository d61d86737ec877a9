package scheduler

import (
	"container/heap"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A world is one seed's simulation. One thing happens at a time, in an order that only the seed
// decides: code that waits runs as a coroutine, which the agenda resumes.
type world struct {
	random  *rand.Rand
	elapsed time.Duration
	agenda  eventQueue
	planned int
	running *routine

	faults faults
	bug    bug
	// stormy is true while faults happen.
	stormy bool

	db        *simStore
	net       *simBroker
	artifacts *simArtifacts
	nodes     []*node
	workers   []*simWorker
	lives     int
	checker
}

func (w *world) now() time.Time { return epoch.Add(w.elapsed) }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(limit/time.Microsecond))) * time.Microsecond
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// faultOccurs reports whether a fault that comes once in n chances comes now.
func (w *world) faultOccurs(fault faults, n int) bool {
	return w.stormy && w.faults&fault != 0 && w.oneIn(n)
}

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

type simEvent struct {
	at    time.Duration
	order int
	do    func()
}

type eventQueue []*simEvent

func (a *eventQueue) Len() int      { return len(*a) }
func (a *eventQueue) Swap(i, j int) { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *eventQueue) Push(x any)    { *a = append(*a, x.(*simEvent)) }

func (a *eventQueue) Less(i, j int) bool {
	x, y := (*a)[i], (*a)[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *eventQueue) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (w *world) after(delay time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, &simEvent{w.elapsed + max(delay, 0), w.planned, do})
}

func (w *world) runFor(d time.Duration) {
	end := w.elapsed + d
	for len(w.agenda) > 0 && w.agenda[0].at <= end && w.violation == "" {
		next := heap.Pop(&w.agenda).(*simEvent)
		w.elapsed = next.at
		next.do()
	}
	w.elapsed = end
}

// A process is one life of a scheduler or a worker. Its times are when each fault ends.
type process struct {
	*world
	name                      string
	dead                      bool
	frozen, offNet, offRecord time.Duration
	routines                  []*routine
}

func (w *world) newProcess(kind string) process {
	w.lives++
	return process{world: w, name: fmt.Sprint(kind, w.lives)}
}

// later does nothing in a process that has died, and waits for one that is frozen.
func (p *process) later(delay time.Duration, do func()) {
	p.after(delay, func() {
		switch {
		case p.dead:
		case p.frozen > p.elapsed:
			p.later(p.frozen-p.elapsed+p.upTo(time.Millisecond), do)
		default:
			do()
		}
	})
}

// A routine stands for a goroutine.
type routine struct {
	resume, stop func()
	yield        func(struct{}) bool
	// untilAnswered marks one whose code retries with real pauses, so that its calls are only ever delayed.
	untilAnswered bool
}

// start calls rested whenever the routine has come to wait, or to its end.
func (p *process) start(untilAnswered bool, work, rested func()) *routine {
	r := &routine{untilAnswered: untilAnswered}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		r.yield = yield
		work()
	})
	r.stop, r.resume = stop, func() {
		p.running = r
		next()
		rested()
	}
	p.routines = append(p.routines, r)
	p.later(p.upTo(time.Millisecond), r.resume)
	return r
}

// sleep reports whether the process is still alive.
func (p *process) sleep(d time.Duration) bool {
	if p.dead {
		return false
	}
	r := p.running
	p.later(d, r.resume)
	return r.yield(struct{}{})
}

// die lets the routines run to their ends, with no effect on anything else.
func (p *process) die() {
	p.dead = true
	for _, r := range p.routines {
		r.stop()
	}
}
