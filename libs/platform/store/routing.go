package store

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Routing tells which schedulers and executors can take a run and its tasks.
type Routing struct{ pool *pgxpool.Pool }

// HasOwner reports whether a live scheduler holds the shard.
func (s *Routing) HasOwner(ctx context.Context, shard int32) (owned bool, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM sluice.shards s JOIN sluice.schedulers o ON o.id = s.owner WHERE s.id = $1 AND o.expires_at > now())`,
		shard).Scan(&owned)
	return owned, err
}

// NewestScheduler returns the newest format that a live scheduler of the shared shards knows, or 0 if there is none.
func (s *Routing) NewestScheduler(ctx context.Context) (format int, err error) {
	err = s.pool.QueryRow(ctx, "SELECT coalesce(max(format), 0) FROM sluice.schedulers WHERE NOT private AND expires_at > now()").Scan(&format)
	return format, err
}
