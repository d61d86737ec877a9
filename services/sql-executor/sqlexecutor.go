// Package sqlexecutor is the executor of SQL tasks.
package sqlexecutor

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/handlers/sqltask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Run serves the SQL queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	databases := dialects.All()
	defer databases.Close()
	return worker.Executor{Queue: tasks.SQLQueue, Concurrency: 32, Handlers: sqltask.Handlers(databases), Probe: probe}.Run(ctx, config)
}
