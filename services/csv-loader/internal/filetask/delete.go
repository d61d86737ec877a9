package filetask

import (
	"context"
	"errors"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func deleteFiles(ctx context.Context, attempt *worker.Attempt, spec *tasks.FileDelete) (template.Value, error) {
	resolver := files.NewResolver(attempt)
	defer resolver.Close()
	work, err := listWork(ctx, attempt, resolver, spec.Source, "delete")
	if err != nil {
		return nil, err
	}
	for _, pattern := range work.unmatched {
		attempt.Log.Printf("There is no file at %s.", pattern)
	}
	if err := work.save(ctx); err != nil {
		return nil, err
	}
	return forEach(ctx, work.items, func(i *item) (*tasks.File, error) {
		err := i.file.Remove(ctx)
		if errors.Is(err, location.ErrChanged) {
			return nil, work.leaveChanged(i)
		}
		if err != nil {
			return nil, err
		}
		attempt.Log.Printf("Deleted %s.", i.file)
		return &i.Found, nil
	})
}
