// Package csvloader is the executor of `csv.fetch`, `csv.load` and `csv.export` tasks.
package csvloader

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/export"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/fetch"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

// Run serves the CSV queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	databases := dialects.All()
	defer databases.Close()
	handlers := []worker.Handler{fetch.Handler(), load.Handler(databases), export.Handler(databases)}
	return worker.Executor{Queue: tasks.CSVQueue, Concurrency: 4, Handlers: handlers}.Run(ctx, config)
}
