package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A Shelf counts the queued runs of one line that its scheduler keeps out of memory.
type Shelf struct {
	Shard        int32
	Workflow     string
	Number, Runs int
}

// Shelves lists those of the shards.
func (s *Scheduling) Shelves(ctx context.Context, shards []int32) ([]Shelf, error) {
	return collect(ctx, s.indexed, pgx.RowToStructByPos[Shelf],
		"SELECT shard, workflow, shelf, count(*) FROM sluice.runs WHERE shelf > 0 AND shard = ANY ($1) GROUP BY 1, 2, 3", shards)
}

// Shelved returns a shelf's oldest runs, no more than its Runs.
func (s *Scheduling) Shelved(ctx context.Context, shelf Shelf) ([]record.Run, error) {
	// Only the shelves' own index has this order. Any other would pass over the workflow's whole history.
	return collect(ctx, s.indexed, scanRun, "SELECT "+runColumns+` FROM sluice.runs
		WHERE shelf > 0 AND shard = $1 AND workflow = $2 AND shelf = $3 ORDER BY created_at, id LIMIT $4`,
		shelf.Shard, shelf.Workflow, shelf.Number, shelf.Runs)
}

// LateOnShelves returns up to limit of the shards' shelved runs that have become late.
func (s *Scheduling) LateOnShelves(ctx context.Context, shards []int32, now time.Time, limit int) ([]record.Run, error) {
	return collect(ctx, s.indexed, scanRun, "SELECT "+runColumns+` FROM sluice.runs
		WHERE shelf > 0 AND NOT late AND late_at <= $2 AND shard = ANY ($1) ORDER BY late_at LIMIT $3`, shards, now, limit)
}
