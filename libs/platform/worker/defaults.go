package worker

import (
	"context"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// FittingConnection returns the id of a task's connection, or nothing if that came from
// the workflow's `defaults` and has none of the types that the task can use.
func (a *Attempt) FittingConnection(ctx context.Context, id string, origin tasks.DefaultConnection, types ...string) (string, error) {
	if !origin.ConnectionIsDefault || id == "" {
		return id, nil
	}
	c, err := a.Lookup(ctx, id)
	if err != nil || !slices.Contains(types, c.Type) {
		return "", err
	}
	return id, nil
}
