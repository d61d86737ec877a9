package engine

import (
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// A Doubt is a task whose write may be in a ledger, and may be undone or outdated by a task
// before it that is to run again.
type Doubt struct {
	Task, UpstreamWriter string
}

// upstreamWriters has, for each impact, a cleared task with at least that impact, or "".
type upstreamWriters [workflow.ChangesRows + 1]string

// doubts lists, in the author's order, the tasks that have begun and that follow a cleared write.
func (v *reviser) doubts(cleared []record.TaskID) []Doubt {
	impacts := map[string]workflow.Impact{}
	for _, id := range cleared {
		if _, known := impacts[id.Task]; !known {
			impacts[id.Task] = v.impactOfRerun(v.Workflow.Task(id.Task))
		}
	}
	var fromParent upstreamWriters
	if v.Resume != nil {
		fromParent.add(v.Resume.UpstreamWriter, workflow.ChangesRows)
	}
	search := writerSearch{workflow: v.Workflow, impacts: impacts, fromParent: fromParent, found: map[string]upstreamWriters{}}
	var doubts []Doubt
	for _, definition := range v.Workflow.Tasks {
		row := v.whole[definition.Name]
		if row == nil || row.Attempt == 0 {
			continue
		}
		if writer := search.before(definition)[definition.DoubtThreshold()]; writer != "" {
			doubts = append(doubts, Doubt{Task: definition.Name, UpstreamWriter: writer})
		}
	}
	return doubts
}

// impactOfRerun allows for a task that has written once, and so will not write again.
func (v *reviser) impactOfRerun(definition *workflow.Task) workflow.Impact {
	willSkip := !v.Reapply && v.state(definition.Name) == record.Success && definition.WritesOnce()
	switch {
	case !willSkip:
		return definition.Impact()
	case definition.ForEach != nil:
		return workflow.AddsRows // its list may have grown
	default:
		return workflow.NoImpact
	}
}

func (w *upstreamWriters) add(writer string, impact workflow.Impact) {
	for ; impact > workflow.NoImpact && writer != ""; impact-- {
		w[impact] = writer
	}
}

// A writerSearch finds the cleared writes before each task, and visits each task once.
type writerSearch struct {
	workflow   *workflow.Workflow
	impacts    map[string]workflow.Impact
	fromParent upstreamWriters
	found      map[string]upstreamWriters
}

func (s *writerSearch) before(definition *workflow.Task) upstreamWriters {
	if writers, known := s.found[definition.Name]; known {
		return writers
	}
	writers := s.fromParent
	for _, name := range definition.Needs {
		for impact, writer := range s.before(s.workflow.Task(name)) {
			writers.add(writer, workflow.Impact(impact))
		}
		writers.add(name, s.impacts[name])
	}
	s.found[definition.Name] = writers
	return writers
}

// recordDoubts leaves it to each task's next attempt to stop, since only that can see the ledger.
func (d *editor) recordDoubts(doubts []Doubt) {
	for _, doubt := range doubts {
		row := d.whole[doubt.Task]
		row.Rerun.UpstreamWrites++
		row.Rerun.UpstreamWriter = doubt.UpstreamWriter
		d.changed[row.TaskID] = true
	}
}
