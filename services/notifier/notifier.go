// Package notifier is the executor of `email` and `http` tasks, and of alerts.
package notifier

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/notifier/internal/alert"
	"github.com/sluice-workflows/sluice/services/notifier/internal/email"
	"github.com/sluice-workflows/sluice/services/notifier/internal/request"
)

// slots is large because an attempt only waits on the network: those that wait for
// a dead server must leave room for the rest.
const slots = 256

// Run serves the notifier's queue until ctx ends, and then drains.
func Run(ctx context.Context, config worker.Config) error {
	return worker.Executor{
		Queue: tasks.NotifyQueue, Concurrency: slots, Probe: probe,
		Handlers: []worker.Handler{worker.Handle(email.Run), worker.Handle(request.Run), worker.Handle(alert.Mail), worker.Handle(alert.Post)},
	}.Run(ctx, config)
}
