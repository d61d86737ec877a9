package python

import (
	"context"
	"encoding/json"

	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A sensor's checks are separate processes, on any executor. Its journal carries what one has pushed to the next, until the attempt ends.
type checkJournal struct {
	Attempt int             `json:"attempt"`
	Pushed  json.RawMessage `json:"pushed"`
}

// pushedByEarlierChecks returns the JSON of each value, by key.
func pushedByEarlierChecks(ctx context.Context, attempt *worker.Attempt) (map[string]string, error) {
	var journal checkJournal
	if err := attempt.Artifacts.ReadJournal(ctx, attempt.TaskID, &journal); err != nil || journal.Attempt != attempt.Attempt {
		return nil, err
	}
	document, files := attempt.Artifacts.Localize(journal.Pushed)
	var values map[string]json.RawMessage
	if err := json.Unmarshal(document, &values); err != nil {
		return nil, err
	}
	pushed := make(map[string]string, len(values))
	for key, value := range values {
		pushed[key] = string(value)
	}
	return pushed, attempt.Artifacts.FetchAll(ctx, files)
}

// keepForNextCheck stores what a check that found nothing has pushed, with the files that it may name.
func (h *host) keepForNextCheck(ctx context.Context, pushed json.RawMessage) error {
	if pushed == nil {
		return nil
	}
	if err := h.keepFiles(ctx); err != nil {
		return err
	}
	store := h.attempt.Artifacts
	return store.WriteJournal(ctx, h.attempt.TaskID, checkJournal{Attempt: h.attempt.Attempt, Pushed: store.Generalize(pushed)})
}
