package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// maxMissing is how many of a stage's unfinished items an error names.
const maxMissing = 20

// A staging is what a fan has besides, if a handler answered with its items.
type staging struct {
	stages record.Stages
	// ended is by stage, and done marks the items that came out well.
	ended []tally
	done  []bool
}

func newStaging(stages record.Stages) *staging {
	if len(stages) == 0 {
		return nil
	}
	return &staging{stages: stages, ended: make([]tally, len(stages)), done: make([]bool, stages.Size())}
}

func (s *staging) count(t *task) {
	stage, _ := s.stages.Of(t.Item)
	s.ended[stage].count(t.State)
	s.done[t.Item] = !wentWrong(t.State)
}

// current returns the first stage that has not come out well, and the first item after it.
// Once all have, the index is past the last.
func (s *staging) current() (index, end int) {
	for i, stage := range s.stages {
		end += stage.Size
		if s.ended[i].success+s.ended[i].skipped < stage.Size {
			return i, end
		}
	}
	return len(s.stages), end
}

// isBroken reports whether a stage has ended, and the next may not begin.
func (s *staging) isBroken() bool {
	i, _ := s.current()
	return i < len(s.stages) && s.ended[i].total() == s.stages[i].Size
}

// beginStages turns a task whose attempt has answered with stages into one that stands for their items.
func (e *Engine) beginStages(n *node, result record.Result) {
	n.Worker, n.Stages, n.Items, n.ItemCount = "", result.Stages, result.Items, result.Stages.Size()
	e.move(&n.task, record.Running, record.Wait{})
	e.letGo(&n.task)
	n.fan = newFan(&n.Task)
	if n.run.Cancelling {
		e.release(n)
	} else {
		e.ask(&n.task, Reload)
	}
}

// nextStaged returns the next item of the current stage, or nil.
func (n *node) nextStaged() *task {
	f := n.fan
	if _, end := f.staging.current(); f.next >= end {
		return nil
	}
	return n.takeStaged()
}

// takeStaged lets in the item at fan.next, which already has a row if it was cleared.
func (n *node) takeStaged() *task {
	f := n.fan
	t := f.live[f.next]
	if t == nil {
		t = n.newItem()
	}
	stage, _ := n.Stages.Of(t.Item)
	f.released[t.Item] = true
	t.Caption = strings.TrimSpace(n.Stages[stage].Name + " " + f.list.Labels[t.Item])
	return t
}

// isAheadOfItsStage reports whether an item was let in before one of an earlier stage was marked as failed.
func (t *task) isAheadOfItsStage() bool {
	if t.Item == record.Whole || t.node.fan.staging == nil {
		return false
	}
	_, end := t.node.fan.staging.current()
	return t.Item >= end
}

// putBack undoes takeStaged.
func (e *Engine) putBack(t *task) {
	f := t.node.fan
	f.released[t.Item] = false
	f.next = min(f.next, t.Item)
	e.letGo(t)
}

// abandonStages ends the items that a broken stage keeps from beginning.
func (e *Engine) abandonStages(n *node) {
	for f := n.fan; f.next < len(f.released); f.next++ {
		if !f.released[f.next] {
			e.end(n.takeStaged(), record.UpstreamFailed)
		}
	}
}

// describeUnfinished says in which stage the task stopped, what is missing from that, and what this means.
func (n *node) describeUnfinished() string {
	s := n.fan.staging
	i, end := s.current()
	if i == len(s.stages) {
		return ""
	}
	stage, verb := s.stages[i], "was cancelled"
	if n.culprit != nil {
		verb = "failed"
	}
	text := fmt.Sprintf("stage %s %s", stage.Name, verb)
	if stage.Size > 1 {
		text += fmt.Sprintf(", and lacks %d of %d", stage.Size-s.ended[i].success-s.ended[i].skipped, stage.Size)
	}
	var missing []string
	for item := end - stage.Size; item < end && n.fan.list != nil && len(missing) <= maxMissing; item++ {
		if label := n.fan.list.Labels[item]; !s.done[item] && label != "" {
			missing = append(missing, label)
		}
	}
	if len(missing) > maxMissing {
		missing[maxMissing] = "…"
	}
	if missing != nil {
		text += " (" + strings.Join(missing, "; ") + ")"
	}
	if n.culprit != nil {
		text += fmt.Sprintf("; %s: %s", n.culprit.Label(), n.culprit.Error)
	}
	return strings.TrimSpace(text + "\n" + stage.Unfinished)
}

// followers returns the items to clear along with some chosen ones, since they are in later stages:
// all of those, or after a mark only the ones that a failure kept from running.
func (v *reviser) followers(chosen []record.TaskID) (later []record.TaskID) {
	whole := v.whole[chosen[0].Task]
	if len(whole.Stages) == 0 {
		return nil
	}
	isChosen, first := map[int]bool{}, whole.ItemCount
	for _, id := range chosen {
		isChosen[id.Item] = true
		first = min(first, id.Item)
	}
	id, states := whole.TaskID, v.itemStates(whole)
	for _, id.Item = whole.Stages.Of(first); id.Item < whole.ItemCount; id.Item++ {
		if !isChosen[id.Item] && (v.Mark == "" || states[id.Item] == record.UpstreamFailed) {
			later = append(later, id)
		}
	}
	return later
}

func inItemOrder(ids []record.TaskID) []record.TaskID {
	slices.SortFunc(ids, func(a, b record.TaskID) int { return a.Item - b.Item })
	return slices.Compact(ids)
}
