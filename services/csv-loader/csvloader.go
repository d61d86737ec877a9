// Package csvloader is the executor of `csv.fetch`, of the tasks that copy, move and delete files, and of the loads and exports of every file format.
package csvloader

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/all"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/export"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/fetch"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/filetask"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/load"
)

// Run serves the CSV queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	databases := dialects.All()
	defer databases.Close()
	handlers := append(filetask.Handlers(), fetch.Handler())
	for _, format := range all.Formats {
		handlers = append(handlers, load.Handler(format, databases), export.Handler(format, databases))
	}
	return worker.Executor{Queue: tasks.CSVQueue, Concurrency: 4, Handlers: handlers, Probe: files.Probe}.Run(ctx, config)
}
