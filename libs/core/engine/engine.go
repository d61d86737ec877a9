// Package engine decides what happens next in a run. It has no I/O, clock or goroutine:
// each method applies one input, at the time that it is given, and Take returns the rows
// to store and the messages to send. The cost of an input does not depend on how many
// runs, tasks or items there are, only on how many of them it changes.
package engine

import (
	"container/list"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// An Engine holds the unfinished runs of some workflows. It is not safe for concurrent use.
type Engine struct {
	workerTimeout time.Duration
	// now is the time of the input that is being applied.
	now time.Time
	// graceEnds is the earliest that any worker may count as lost.
	graceEnds time.Time
	paused    map[string]bool
	// limited holds the connections that have a max_connections.
	limited map[string]bool
	// queues is what Route was given.
	queues map[string]string

	runs  map[uuid.UUID]*run
	lines map[lineKey]*line
	// shelved counts, by line, the runs that are only stored. A line keeps depth that wait, or all if that is 0.
	shelved map[lineKey]int
	depth   int
	// arrivals counts the runs that have joined a line, and the ids that have been derived.
	arrivals int
	// owed has, by queue, the tasks whose commands no worker has reported.
	owed waitingLists
	// listeners has, by type, the tasks that wait for an event.
	listeners waitingLists
	timers    timers

	// unsettled and unadmitted are what an input has left to look at. They are lists,
	// not calls, so that a cascade through a long chain needs no deep stack.
	unsettled  []*node
	unadmitted []*line

	// workingOn is the run that the input has last come to. It is nil between inputs.
	workingOn *run

	pending pending
}

// New makes an empty engine, in which a worker is lost after workerTimeout of silence.
func New(workerTimeout time.Duration) *Engine {
	return &Engine{
		workerTimeout: workerTimeout, paused: map[string]bool{}, shelved: map[lineKey]int{},
		runs: map[uuid.UUID]*run{}, lines: map[lineKey]*line{}, owed: waitingLists{}, listeners: waitingLists{},
	}
}

// Runs counts the unfinished runs.
func (e *Engine) Runs() int { return len(e.runs) + e.Shelved() }

// A run is a record.Run while it is unfinished.
type run struct {
	record.Run
	workflow *workflow.Workflow
	line     *line
	turn     turn
	timer    timer
	// nodes is by workflow.Task.Index. It is nil until the run first begins.
	nodes []node
	// stopHeard has when each attempt that is Stopping was last reported.
	stopHeard map[record.AttemptID]time.Time
	// open counts those, and the nodes that have not ended. Of the nodes that have, failures fail the run.
	open, failures, cancellations int
	// parked has the tasks that would go on if the run were not halted.
	parked list.List
	// told is the end that has already been told of, until a revision makes the run do more.
	told  record.State
	dirty bool
}

// A node is a task of a run, as a part of the graph.
type node struct {
	task
	run        *run
	definition *workflow.Task
	// upstream counts how the tasks that it needs have ended. Of those that have not,
	// awaited counts all, and awaitedBranches the branches.
	upstream                 tally
	awaited, awaitedBranches int
	// decided tells that its rule has let it run.
	decided bool
	fan     *fan
	// culprit is the first of its items that failed.
	culprit *record.Task
}

// A task is what has attempts: a node, or an item of one.
type task struct {
	record.Task
	node *node
	// job is the work that it is waiting for from outside the engine, if any.
	job   *Job
	timer timer
	// place is in the one waiting list that it may be on.
	place place
	// sent is when its command was last dispatched, and heard when its worker last reported it.
	sent, heard time.Time
	// memo is from a sensor's last check, and seen is what that said.
	memo, seen string
	// cursor is the last stored event that it has looked at.
	cursor int64

	inWindow, pastIsClear bool
	// dirty and asksForSlots are effects that Take has yet to return.
	dirty, asksForSlots bool
}

// isFan reports whether the task stands for its items, and so has no attempts of its own.
func (t *task) isFan() bool { return t.Item == record.Whole && t.node.definition.ForEach != nil }

// apply runs an input, and then all that follows from it.
func (e *Engine) apply(now time.Time, input func()) {
	e.now = now
	input()
	for len(e.unsettled)+len(e.unadmitted) > 0 {
		nodes, lines := e.unsettled, e.unadmitted
		e.unsettled = nil
		e.unadmitted = nil
		for _, n := range nodes {
			e.settle(n)
		}
		for _, l := range lines {
			e.admit(l)
		}
	}
	e.workingOn = nil
}

// find returns the task or item, if it has not ended.
func (e *Engine) find(id record.TaskID) *task {
	r := e.runs[id.Run]
	if r == nil || r.nodes == nil {
		return nil
	}
	switch n := r.node(id.Task); {
	case n == nil || n.State.Ended():
		return nil
	case id.Item == record.Whole:
		return &n.task
	case n.fan != nil:
		return n.fan.live[id.Item]
	default:
		return nil
	}
}
