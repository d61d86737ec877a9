package sqltask

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/tables"
	"github.com/sluice-workflows/sluice/libs/handlers/database"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// cleanup does not fail a run whose work is done over a database that it cannot reach:
// a later run drops what is left there, once it is old enough.
func (h handlers) cleanup(ctx context.Context, attempt *worker.Attempt, spec *tasks.Cleanup) (template.Value, error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(spec.Connections))) {
		dropped, err := h.dropTemporary(ctx, attempt, id)
		switch {
		case err == nil:
			attempt.Log.Printf("Temporary tables dropped on connection %q: %d.", id, dropped)
		case ctx.Err() != nil:
			return nil, err
		default:
			attempt.Log.Printf("Temporary tables on connection %q are left for a later run to drop: %v", id, err)
		}
	}
	return nil, nil
}

func (h handlers) dropTemporary(ctx context.Context, attempt *worker.Attempt, id string) (int, error) {
	session, err := database.Open(ctx, h.dialects, attempt, id)
	if err != nil {
		return 0, err
	}
	defer session.Close(ctx)
	needed := map[uuid.UUID]bool{attempt.Run: false}
	return tables.DropTemporary(ctx, session, func(table sqldb.Temporary) bool {
		run, isOfRun := table.Run()
		isOld := !table.Written.IsZero() && time.Since(table.Written) > tasks.TemporaryLife
		if !isOfRun || run != attempt.Run && !isOld {
			return false
		}
		if _, asked := needed[run]; !asked {
			needed[run], _ = attempt.NeedsTables(ctx, run) // after an error, a later run asks again
		}
		return !needed[run]
	})
}
