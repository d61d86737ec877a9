// Package tm1slicer is the executor of TM1 tasks: it plans their slices, and moves them.
package tm1slicer

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/tm1-slicer/internal/transfer"
)

// Run serves the TM1 queue until ctx ends, and then drains and logs out.
func Run(ctx context.Context, config worker.Config) error {
	databases := dialects.All()
	defer databases.Close()
	slicer := transfer.NewSlicer(databases)
	defer slicer.Close()
	return worker.Executor{Queue: tm1spec.Queue, Concurrency: 8, Handlers: slicer.Handlers(), Probe: probe}.Run(ctx, config)
}

func probe(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
	target, err := attempt.Connection(ctx, id)
	if err != nil {
		return "", err
	}
	client, err := tm1.Connect(ctx, target)
	if err != nil {
		return "", err
	}
	defer client.Close(ctx)
	if !client.Admin {
		return "signed in to TM1 " + client.Version + ", without the right to run processes, so writes are slower", nil
	}
	return "signed in to TM1 " + client.Version + " as an administrator", nil
}
