// Package sensorpoller is the executor of sensors. It makes one check at a time of each;
// the waits between checks are the scheduler's timers. It also lists the folders of `on: files`.
package sensorpoller

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/sensor-poller/internal/arrival"
	"github.com/sluice-workflows/sluice/services/sensor-poller/internal/check"
)

// Run serves the sensors' queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	databases := dialects.All()
	defer databases.Close()
	handlers := []worker.Handler{check.SQL(databases), check.HTTP(), check.File()}
	return worker.Executor{Queue: tasks.SensorQueue, Concurrency: 32, Handlers: handlers, Duty: arrival.Start}.Run(ctx, config)
}
