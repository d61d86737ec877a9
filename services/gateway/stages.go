package gateway

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/store"
)

// stagedOutput is the output of a task in stages, which has one besides those of its items.
func (g *gateway) stagedOutput(ctx context.Context, id uuid.UUID, task string) (*reply[json.RawMessage], error) {
	run, err := g.store.Run(ctx, id, store.Outputs)
	if err != nil {
		return nil, err
	}
	var output record.Value
	for _, row := range run.Tasks {
		if row.Task == task {
			output = row.Output
		}
	}
	document, err := g.artifacts.Unpack(ctx, output)
	return &reply[json.RawMessage]{document}, err
}
