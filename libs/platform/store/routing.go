package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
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

// ConnectionQueues returns, by connection, the queue of those whose SQL tasks have an executor of their own.
func (s *Routing) ConnectionQueues(ctx context.Context) (map[string]string, error) {
	type row struct{ ID, Queue string }
	rows, err := collect(ctx, s.pool, pgx.RowToStructByPos[row], "SELECT id, queue FROM sluice.connection_queues")
	queues := make(map[string]string, len(rows))
	for _, r := range rows {
		queues[r.ID] = r.Queue
	}
	return queues, err
}

// SetConnectionQueues records those of some connections. An empty one stands for the usual executor.
// Schedulers see them with the catalog's next revision.
func (s *Routing) SetConnectionQueues(ctx context.Context, queues map[string]string) error {
	ids := slices.Sorted(maps.Keys(queues))
	_, err := s.pool.Exec(ctx, `
		WITH given AS (SELECT * FROM unnest($1::text[], $2::text[]) AS g (id, queue)),
		usual AS (DELETE FROM sluice.connection_queues WHERE id IN (SELECT id FROM given WHERE queue = ''))
		INSERT INTO sluice.connection_queues SELECT id, queue FROM given WHERE queue <> ''
		ON CONFLICT (id) DO UPDATE SET queue = excluded.queue`,
		storables(ids), column(ids, func(id *string) string { return queues[*id] }))
	return err
}
