package sqlexecutor

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func probe(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
	// A connection that the tasks left open would hide a login that no longer works.
	fresh := dialects.All()
	defer fresh.Close()
	return database.Probe(ctx, fresh, attempt, id)
}
