package scenario

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/engine"
	"github.com/sluice-workflows/sluice/libs/core/record"
)

// applyRequests takes the requests in order. One that has to wait for its run's rows to be stored, or for
// the end of its cancelling, holds back the later ones for that run, as in a scheduler's inbox.
func (s *simulation) applyRequests(requests []record.Request) (applied int) {
	waiting := slices.Concat(s.deferred, requests)
	s.deferred = nil
	blocked := map[uuid.UUID]bool{}
	for _, request := range waiting {
		id := request.To.ID
		isBusy := s.engine.Unsaved(id) || s.records.runs[id].Cancelling
		if blocked[id] || request.Verb == record.ClearOrMark && isBusy {
			blocked[id] = true
			s.deferred = append(s.deferred, request)
			continue
		}
		s.applyRequest(request)
		applied++
	}
	return applied
}

func (s *simulation) clearOrMark(request record.Request) {
	run := s.records.runs[request.To.ID]
	w := s.records.workflows[run.Version]
	stored := engine.Stored{Run: run, Workflow: w, Former: w}
	for id, row := range s.records.tasks {
		if id.Run == run.ID {
			stored.Tasks = append(stored.Tasks, row)
		}
	}
	slices.SortFunc(stored.Tasks, func(a, b record.Task) int { return cmp.Or(a.Item-b.Item, cmp.Compare(a.Task, b.Task)) })
	s.engine.ClearOrMark(s.now, stored, *request.Edit)
}
