// Package fairshare decides which waiting command gets an executor's next slot. It has no I/O, clock or goroutine.
//
// The highest priority goes first. Among equals, the slot goes to the connection that holds the fewest slots, then to
// the workflow that holds the fewest, and then round robin. Within a flow, the oldest command goes first.
package fairshare

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const (
	// StallTime is how long all slots must stay with the same attempts before the executor counts as stalled.
	StallTime = 1250 * time.Millisecond
	// maxOvertakes is how many commands in a row may go ahead of a lower priority, which is therefore never starved.
	maxOvertakes = 31
)

// An Entry is a command that waits for a slot, or has one.
type Entry[T any] struct {
	Queue string
	Flow  events.Flow
	// Sequence orders the commands of a queue, oldest first.
	Sequence uint64
	Command  T

	flow *flow[T]
}

type flowKey struct {
	queue string
	events.Flow
}

// A flow exists while it has a command that waits or runs.
type flow[T any] struct {
	flowKey
	// waiting is ordered by Sequence.
	waiting []*Entry[T]
	running int
	// lastServed is when the flow began to wait or last got a slot, by Slots.clock.
	lastServed           int
	connection, workflow *usage
}

// A usage counts the slots of one connection or workflow, and the flows that refer to it.
type usage struct{ running, flows int }

type usages map[string]*usage

func (u usages) acquire(name string) *usage {
	if u[name] == nil {
		u[name] = &usage{}
	}
	u[name].flows++
	return u[name]
}

func (u usages) release(name string) {
	u[name].flows--
	if u[name].flows == 0 {
		delete(u, name)
	}
}

// Slots holds an executor's slots and the commands that wait for them. It is not safe for concurrent use.
//
// Attempts may fill every slot and then wait on one database for hours. So a stalled executor also has
// spare slots, a quarter as many again, for the connections that hold few.
type Slots[T any] struct {
	regular, spare   int
	running, waiting int
	// lastFilled is when a regular slot was last given out.
	lastFilled time.Time
	clock      int
	overtakes  int

	flows                  map[flowKey]*flow[T]
	connections, workflows usages
	// contenders has the flows with a command that waits.
	contenders []*flow[T]
}

// New makes that many regular slots.
func New[T any](slots int) *Slots[T] {
	return &Slots[T]{regular: slots, spare: (slots + 2) / 4, flows: map[flowKey]*flow[T]{}, connections: usages{}, workflows: usages{}}
}

// Running counts the commands that have a slot.
func (s *Slots[T]) Running() int { return s.running }

// Waiting counts the commands that have none.
func (s *Slots[T]) Waiting() int { return s.waiting }

// Free counts the regular slots that are not in use.
func (s *Slots[T]) Free() int { return max(s.regular-s.running, 0) }

// Stalled reports whether no regular slot has come free for StallTime.
func (s *Slots[T]) Stalled(now time.Time) bool {
	return s.Free() == 0 && now.Sub(s.lastFilled) >= StallTime
}

// Add has a command wait for a slot.
func (s *Slots[T]) Add(entry *Entry[T]) {
	key := flowKey{entry.Queue, entry.Flow}
	f := s.flows[key]
	if f == nil {
		f = &flow[T]{flowKey: key, connection: s.connections.acquire(key.Connections), workflow: s.workflows.acquire(key.Workflow)}
		s.flows[key] = f
	}
	if len(f.waiting) == 0 {
		s.sendToBack(f)
		s.contenders = append(s.contenders, f)
	}
	place, _ := slices.BinarySearchFunc(f.waiting, entry, bySequence)
	f.waiting = slices.Insert(f.waiting, place, entry)
	entry.flow = f
	s.waiting++
}

func bySequence[T any](a, b *Entry[T]) int { return cmp.Compare(a.Sequence, b.Sequence) }

func (s *Slots[T]) sendToBack(f *flow[T]) {
	s.clock++
	f.lastServed = s.clock
}

// Remove takes away a command that waits.
func (s *Slots[T]) Remove(entry *Entry[T]) {
	f := entry.flow
	if f.waiting[0] == entry {
		f.waiting[0] = nil
		f.waiting = f.waiting[1:]
	} else {
		place := slices.Index(f.waiting, entry)
		f.waiting = slices.Delete(f.waiting, place, place+1)
	}
	s.waiting--
	if len(f.waiting) == 0 {
		place := slices.Index(s.contenders, f)
		s.contenders = slices.Delete(s.contenders, place, place+1)
		s.forgetIfIdle(f)
	}
}

func (s *Slots[T]) forgetIfIdle(f *flow[T]) {
	if f.running == 0 && len(f.waiting) == 0 {
		delete(s.flows, f.flowKey)
		s.connections.release(f.Connections)
		s.workflows.release(f.Workflow)
	}
}

// Start gives a slot to the next command. It returns nil if none can start now.
func (s *Slots[T]) Start(now time.Time) *Entry[T] {
	var f *flow[T]
	switch {
	case s.waiting == 0:
	case s.Free() > 0:
		f = s.chooseForRegularSlot()
		s.lastFilled = now
	case s.Stalled(now):
		f = s.chooseForSpareSlot()
	}
	if f == nil {
		return nil
	}
	entry := f.waiting[0]
	s.countRunning(f, 1)
	s.sendToBack(f)
	s.Remove(entry)
	return entry
}

// Finish frees the slot of a command that Start returned.
func (s *Slots[T]) Finish(entry *Entry[T]) {
	s.countRunning(entry.flow, -1)
	s.forgetIfIdle(entry.flow)
}

func (s *Slots[T]) countRunning(f *flow[T], change int) {
	s.running += change
	f.running += change
	f.connection.running += change
	f.workflow.running += change
}

func byRank[T any](a, b *flow[T]) int {
	return cmp.Or(
		cmp.Compare(b.Priority, a.Priority),
		a.connection.running-b.connection.running,
		a.workflow.running-b.workflow.running,
		a.lastServed-b.lastServed,
	)
}

func (s *Slots[T]) chooseForRegularSlot() *flow[T] {
	best := slices.MinFunc(s.contenders, byRank)
	var overtaken *flow[T]
	for _, f := range s.contenders {
		if f.Priority < best.Priority && (overtaken == nil || f.lastServed < overtaken.lastServed) {
			overtaken = f
		}
	}
	if overtaken == nil {
		s.overtakes = 0
		return best
	}
	if s.overtakes == maxOvertakes {
		s.overtakes = 0
		return overtaken
	}
	s.overtakes++
	return best
}

// chooseForSpareSlot passes over a connection that holds as many slots as there are spare ones left.
// So one that also hangs leaves half of them to the next.
func (s *Slots[T]) chooseForSpareSlot() *flow[T] {
	left := s.regular + s.spare - s.running
	var best *flow[T]
	for _, f := range s.contenders {
		if f.connection.running < left && (best == nil || byRank(f, best) < 0) {
			best = f
		}
	}
	return best
}

// First returns up to n of a queue's waiting commands, about in the order in which they would start.
func (s *Slots[T]) First(queue string, n int) []*Entry[T] {
	flows := slices.DeleteFunc(slices.Clone(s.contenders), func(f *flow[T]) bool { return f.queue != queue })
	slices.SortFunc(flows, byRank)
	var first []*Entry[T]
	for depth := 0; len(flows) > 0 && len(first) < n; depth++ {
		for _, f := range flows {
			first = append(first, f.waiting[depth])
		}
		flows = slices.DeleteFunc(flows, func(f *flow[T]) bool { return len(f.waiting) == depth+1 })
	}
	return first[:min(n, len(first))]
}

// Last returns the waiting command that is furthest from starting: the newest of the longest flow. One must wait.
func (s *Slots[T]) Last() *Entry[T] {
	longest := slices.MaxFunc(s.contenders, func(a, b *flow[T]) int {
		return cmp.Or(len(a.waiting)-len(b.waiting), byRank(a, b))
	})
	return longest.waiting[len(longest.waiting)-1]
}

// Holders says who has the slots, those with the most first.
func (s *Slots[T]) Holders() []events.Holder {
	var holders []events.Holder
	for _, f := range s.flows {
		if f.running > 0 {
			holders = append(holders, events.Holder{Workflow: f.Workflow, Connections: f.Connections, Priority: f.Priority, Slots: f.running})
		}
	}
	slices.SortFunc(holders, func(a, b events.Holder) int { return cmp.Or(b.Slots-a.Slots, cmp.Compare(a.Workflow, b.Workflow)) })
	return holders
}
