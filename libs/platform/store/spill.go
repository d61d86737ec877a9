package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A SpilledQueue counts the queued runs of one queue that its scheduler keeps out of memory.
type SpilledQueue struct {
	Shard        int32
	Workflow     string
	Number, Runs int
}

// SpilledQueues lists those of the shards.
func (s *Scheduling) SpilledQueues(ctx context.Context, shards []int32) ([]SpilledQueue, error) {
	return collect(ctx, s.indexed, pgx.RowToStructByPos[SpilledQueue],
		"SELECT shard, workflow, shelf, count(*) FROM sluice.runs WHERE shelf > 0 AND shard = ANY ($1) GROUP BY 1, 2, 3", shards)
}

// SpilledRuns returns a spilled queue's oldest runs, no more than its Runs.
func (s *Scheduling) SpilledRuns(ctx context.Context, queue SpilledQueue) ([]record.Run, error) {
	// Only the index of spilled runs has this order. Any other would pass over the workflow's whole history.
	return collect(ctx, s.indexed, scanRun, "SELECT "+runColumns+` FROM sluice.runs
		WHERE shelf > 0 AND shard = $1 AND workflow = $2 AND shelf = $3 ORDER BY created_at, id LIMIT $4`,
		queue.Shard, queue.Workflow, queue.Number, queue.Runs)
}

// LateSpilledRuns returns up to limit of the shards' spilled runs that have become late.
func (s *Scheduling) LateSpilledRuns(ctx context.Context, shards []int32, now time.Time, limit int) ([]record.Run, error) {
	return collect(ctx, s.indexed, scanRun, "SELECT "+runColumns+` FROM sluice.runs
		WHERE shelf > 0 AND NOT late AND late_at <= $2 AND shard = ANY ($1) ORDER BY late_at LIMIT $3`, shards, now, limit)
}
