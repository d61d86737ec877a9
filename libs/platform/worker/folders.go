package worker

import (
	"context"
	"path/filepath"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/scope"
)

// openFolder returns where an attempt's relative paths start: the workflow's own folder or, for a bundle,
// its place in the run's working folder. When the attempt is over, leave keeps what it changed there.
func (w *worker) openFolder(ctx context.Context, command *events.Command, taskType *tasks.Type) (dir string, leave func() error, err error) {
	if command.Folder.Bundle == "" {
		return command.Folder.Path, func() error { return nil }, nil
	} else if !taskType.UsesFolder() {
		return "", func() error { return nil }, nil
	}
	dir, release, err := w.artifacts.OpenFolder(ctx, command.Run, command.Folder.Bundle)
	return filepath.Join(dir, command.Folder.Path), func() error {
		defer release()
		return w.artifacts.KeepWork(context.WithoutCancel(ctx), command.Run)
	}, err
}

// resolverFor spares tasks that read no files the wait for them.
func (w *worker) resolverFor(taskType *tasks.Type) *scope.Resolver {
	if taskType.UsesFolder() {
		return w.fileResolver
	}
	return w.resolver
}
