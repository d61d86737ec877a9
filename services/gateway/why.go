package gateway

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/explain"
)

func (g *gateway) why(ctx context.Context, in *struct {
	RunPath
	Task string `query:"task" doc:"A task, or an item such as load[3]."`
},
) (*reply[*api.Why], error) {
	id, err := in.parse()
	if err != nil {
		return nil, err
	}
	why, err := g.explain(ctx, id, in.Task)
	return &reply[*api.Why]{why}, err
}

func (g *gateway) explain(ctx context.Context, id uuid.UUID, label string) (*api.Why, error) {
	run, err := g.store.Run(ctx, id, store.Rows)
	if err != nil {
		return nil, orNoRun(id, err)
	}
	w, err := g.store.Definition(ctx, run.Version)
	if isTooNew(err) && !run.State.Ended() {
		sentence := fmt.Sprintf("The run is for a newer Sluice, and is left as it is until a newer scheduler starts: %v.", err)
		return &api.Why{Reasons: []api.Reason{{Sentence: sentence}}}, nil
	}
	if err != nil {
		return nil, err
	}
	redactor, err := g.redactorFor(ctx, &run.Run)
	if err != nil {
		return nil, err
	}
	for i := range run.Tasks {
		run.Tasks[i] = *redactor.row(&run.Tasks[i])
	}
	e := explain.New(ctx, g.store, run, w.Of(&run.Run), g.rollCall)
	if label == "" {
		return e.Run()
	}
	task := record.ParseLabel(id, label)
	if _, err := taskOf(w.Of(&run.Run), task.Task); err != nil {
		return nil, err
	}
	return e.Task(task)
}

func (g *gateway) rollCall(ctx context.Context, queue string) ([]events.Presence, error) {
	if g.OneQueue {
		queue, _, _ = strings.Cut(queue, ".")
	}
	present, err := g.bus.CallRoll(ctx, queue)
	if err == nil && g.bus.CheckStreams(ctx) != nil {
		return nil, explain.ErrNoStreams
	}
	return present, err
}
