package gateway

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/store"
)

// stagedOutput is the output of a task in stages, which has one besides those of its items.
func (g *gateway) stagedOutput(ctx context.Context, id uuid.UUID, task string) (*reply[json.RawMessage], error) {
	row, err := g.store.Task(ctx, record.TaskID{Run: id, Task: task, Item: record.Whole})
	if errors.Is(err, store.ErrNotFound) {
		row = &record.Task{} // it has not begun
	} else if err != nil {
		return nil, err
	}
	document, err := g.artifacts.Unpack(ctx, row.Output)
	return &reply[json.RawMessage]{document}, err
}
