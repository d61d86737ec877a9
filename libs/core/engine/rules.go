package engine

import (
	"cmp"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A tally counts tasks by how they ended.
type tally struct{ success, skipped, failed, upstreamFailed, cancelled int }

func (t *tally) count(state record.State) {
	switch state {
	case record.Success:
		t.success++
	case record.Skipped:
		t.skipped++
	case record.Failed:
		t.failed++
	case record.UpstreamFailed:
		t.upstreamFailed++
	default:
		t.cancelled++
	}
}

func (t *tally) add(other tally) {
	t.success += other.success
	t.skipped += other.skipped
	t.failed += other.failed
	t.upstreamFailed += other.upstreamFailed
	t.cancelled += other.cancelled
}

func (t *tally) bad() int   { return t.failed + t.upstreamFailed + t.cancelled }
func (t *tally) total() int { return t.success + t.skipped + t.bad() }

// Decide says what a trigger rule makes of the states of the tasks that a task needs: Queued
// if it is to run, Pending if that is still open, or else the state in which it ends.
func Decide(rule workflow.Rule, upstream []record.State) record.State {
	var ended tally
	for _, state := range upstream {
		if state.Ended() {
			ended.count(state)
		}
	}
	return ended.decide(rule, ended.total() == len(upstream))
}

// decide gives an answer before all have ended only if no later end could change it,
// so the outcome never depends on their order.
func (t *tally) decide(rule workflow.Rule, all bool) record.State {
	if all && t.total() == 0 || rule == workflow.Always {
		return record.Queued
	}
	early, otherwise := t.apply(rule)
	switch {
	case early != "":
		return early
	case all:
		return otherwise
	default:
		return record.Pending
	}
}

// apply returns what is already certain under a rule, if anything, and what holds if no more tasks end.
func (t *tally) apply(rule workflow.Rule) (certain, otherwise record.State) {
	const run, skip, fail = record.Queued, record.Skipped, record.UpstreamFailed
	when := func(condition bool, state record.State) record.State {
		if condition {
			return state
		}
		return ""
	}
	switch rule {
	case workflow.AllFailed:
		return when(t.success+t.skipped > 0, skip), run
	case workflow.AllDone, workflow.AllDoneSetupSuccess:
		return "", run
	case workflow.AllSkipped:
		return when(t.success+t.bad() > 0, skip), run
	case workflow.OneSuccess:
		return when(t.success > 0, run), cmp.Or(when(t.bad() > 0, fail), skip)
	case workflow.OneFailed:
		return when(t.bad() > 0, run), skip
	case workflow.OneDone:
		return when(t.success+t.failed > 0, run), skip
	case workflow.NoneFailed:
		return when(t.bad() > 0, fail), run
	case workflow.NoneFailedMinOneSuccess:
		return when(t.bad() > 0, fail), cmp.Or(when(t.success == 0, skip), run)
	case workflow.NoneSkipped:
		return when(t.skipped > 0, skip), run
	case workflow.AllDoneMinOneSuccess:
		return when(t.skipped > 0, skip), cmp.Or(when(t.success == 0, fail), run)
	default:
		return when(t.bad() > 0, fail), cmp.Or(when(t.skipped > 0, skip), run)
	}
}
