package sqlexecutor

import (
	"context"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

func probes(databases sqldb.Dialects) map[string]worker.Probe {
	byType := map[string]worker.Probe{}
	for connectionType := range databases {
		byType[connectionType] = probeDatabase
	}
	delete(byType, tasks.IRISType) // whose own executor may have another network
	return byType
}

func probeDatabase(ctx context.Context, attempt *worker.Attempt, id string) (string, error) {
	// A connection that the tasks left open would hide a login that no longer works.
	fresh := dialects.All()
	defer fresh.Close()
	session, err := fresh.Open(ctx, attempt, id)
	if err != nil {
		return "", err
	}
	session.Close(ctx)
	return "signed in to the database", nil
}
