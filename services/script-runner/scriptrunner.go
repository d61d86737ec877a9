// Package scriptrunner is the executor of `echo` and `shell` tasks, and of those that run Python.
package scriptrunner

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/python"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/shell"
)

// Run serves the script queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	runner := &python.Runner{Dialects: dialects.All()}
	defer runner.Dialects.Close()
	defer runner.Close()
	return worker.Executor{
		Queue: tasks.ScriptQueue, Concurrency: 32,
		Handlers: append(runner.Handlers(), worker.Handle(echo), worker.Handle(shell.Run)),
	}.Run(ctx, config)
}

func echo(_ context.Context, _ *worker.Attempt, spec *tasks.Echo) (template.Value, error) {
	return spec.Value, nil
}
