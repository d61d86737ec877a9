package fairshare

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

type executor struct {
	*Slots[struct{}]
	now      time.Time
	sequence uint64
	running  []*Entry[struct{}]
}

func newExecutor(slots int) *executor {
	return &executor{Slots: New[struct{}](slots), now: time.Unix(0, 0)}
}

func (e *executor) add(n int, flow events.Flow) {
	for range n {
		e.sequence++
		e.Add(&Entry[struct{}]{Flow: flow, Sequence: e.sequence})
	}
	e.startAll()
}

func (e *executor) startAll() {
	for next := e.Start(e.now); next != nil; next = e.Start(e.now) {
		e.running = append(e.running, next)
	}
}

// finishOldest finishes the oldest attempt n times, and returns the workflows that got the slots.
func (e *executor) finishOldest(n int) (workflows []string) {
	for range n {
		e.Finish(e.running[0])
		e.running = e.running[1:]
		e.startAll()
		workflows = append(workflows, e.running[len(e.running)-1].Flow.Workflow)
	}
	return workflows
}

func (e *executor) held(workflow string) (slots int) {
	for _, holder := range e.Holders() {
		if holder.Workflow == workflow {
			slots += holder.Slots
		}
	}
	return slots
}

func TestALoneFlowHasEveryRegularSlotAndNoSpareOne(t *testing.T) {
	e := newExecutor(32)
	e.add(100, events.Flow{Workflow: "big", Connections: "db"})
	e.now = e.now.Add(time.Hour)
	e.startAll()
	if e.Running() != 32 {
		t.Errorf("%d run", e.Running())
	}
}

func TestWorkflowsTakeTurnsAtASingleSlot(t *testing.T) {
	e := newExecutor(1)
	e.add(100, events.Flow{Workflow: "big"})
	e.add(2, events.Flow{Workflow: "small"})
	e.add(2, events.Flow{Workflow: "urgent", Priority: 1})
	if got := fmt.Sprint(e.finishOldest(7)); got != "[urgent urgent big small big small big]" {
		t.Error(got)
	}
}

func TestSlotsAreSharedByConnectionAndThenByWorkflow(t *testing.T) {
	e := newExecutor(32)
	e.add(1000, events.Flow{Workflow: "a", Connections: "busy"})
	e.add(1000, events.Flow{Workflow: "b", Connections: "busy"})
	e.add(1000, events.Flow{Workflow: "c", Connections: "other"})
	e.finishOldest(200)
	if got := fmt.Sprint(e.held("a"), e.held("b"), e.held("c")); got != "8 8 16" {
		t.Error(got)
	}
}

func TestALowPriorityIsNotStarved(t *testing.T) {
	e := newExecutor(4)
	e.add(1000, events.Flow{Workflow: "high", Priority: 9})
	e.add(1, events.Flow{Workflow: "low"})
	if place := slices.Index(e.finishOldest(100), "low"); place != maxOvertakes {
		t.Errorf("it started as number %d", place)
	}
}

func TestConnectionsThatHangLeaveSpareSlotsToTheNext(t *testing.T) {
	e := newExecutor(32)
	e.add(100, events.Flow{Workflow: "first", Connections: "first", Priority: 9})
	e.add(100, events.Flow{Workflow: "second", Connections: "second"})
	if e.Running() != 32 {
		t.Fatalf("%d run before the executor has stalled", e.Running())
	}
	e.now = e.now.Add(StallTime)
	e.startAll()
	e.add(100, events.Flow{Workflow: "third", Connections: "third"})
	e.add(1, events.Flow{Workflow: "healthy", Connections: "healthy"})
	if got := fmt.Sprint(e.held("first"), e.held("second"), e.held("third"), e.held("healthy")); got != "32 4 2 1" {
		t.Error(got)
	}
}

func TestAnyHistoryKeepsTheBoundsAndLeavesNothingBehind(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		e := newExecutor(1 + random.IntN(8))
		for range 200 {
			switch random.IntN(5) {
			case 0:
				e.add(random.IntN(5), events.Flow{Priority: random.IntN(2), Workflow: fmt.Sprint(random.IntN(3)), Connections: fmt.Sprint(random.IntN(4))})
			case 1:
				for _, entry := range e.First("", random.IntN(3)) {
					e.Remove(entry)
				}
			case 2:
				e.now = e.now.Add(time.Second)
			default:
				if len(e.running) > 0 {
					i := random.IntN(len(e.running))
					e.Finish(e.running[i])
					e.running = slices.Delete(e.running, i, i+1)
				}
			}
			e.startAll()
			if e.Running() != len(e.running) || e.Running() > e.regular+e.spare || e.Free() > 0 && e.Waiting() > 0 {
				t.Fatalf("seed %d: %d run and %d wait, with %d slots", seed, e.Running(), e.Waiting(), e.regular)
			}
		}
		for e.Waiting() > 0 {
			e.Remove(e.Last())
		}
		for _, entry := range e.running {
			e.Finish(entry)
		}
		if left := len(e.flows) + len(e.connections) + len(e.workflows) + len(e.contenders); left > 0 {
			t.Fatalf("seed %d leaves %d records", seed, left)
		}
	}
}
