package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Pools reads and changes the pools. Only a commit takes and frees their slots.
type Pools struct {
	pool    *pgxpool.Pool
	indexed indexedPool
}

// A Pool limits how many tasks run at once, across all workflows.
type Pool struct {
	Name, Doc string
	// Used counts slots, and Waiting tasks.
	Slots, Used, Waiting int
}

// List lists the pools by name, those of connections too.
func (s *Pools) List(ctx context.Context) ([]Pool, error) {
	return collect(ctx, s.indexed, pgx.RowToStructByPos[Pool], `
		SELECT name, doc, slots, used, waiting FROM sluice.pools, LATERAL (
			SELECT coalesce(sum(size) FILTER (WHERE granted), 0) AS used, count(*) FILTER (WHERE NOT granted) AS waiting
			FROM sluice.slots WHERE pool = name
		) AS counted ORDER BY name`)
}

// A PoolInUseError refuses a change to a pool that would leave a deployed workflow waiting for ever.
type PoolInUseError struct{ error }

// Set creates or resizes a pool. With no slots it holds back all its tasks.
// A nil doc keeps the one that it has.
func (s *Pools) Set(ctx context.Context, name string, slots int, doc *string) (Wakes, error) {
	if slots > 0 {
		if err := s.refuseIfInUse(ctx, name, slots); err != nil {
			return nil, err
		}
	}
	return changePools(ctx, s.indexed, []string{name}, `
		INSERT INTO sluice.pools AS p VALUES ($1, $2, coalesce($3, ''))
		ON CONFLICT (name) DO UPDATE SET slots = $2, doc = coalesce($3, p.doc)`, name, slots, doc)
}

// Delete removes a pool that no deployed workflow uses.
func (s *Pools) Delete(ctx context.Context, name string) (Wakes, error) {
	if err := s.refuseIfInUse(ctx, name, 0); err != nil {
		return nil, err
	}
	return changePools(ctx, s.indexed, []string{name}, "DELETE FROM sluice.pools WHERE name = $1", name)
}

func (s *Pools) refuseIfInUse(ctx context.Context, pool string, slots int) error {
	var id string
	var needs int
	err := notFound(s.pool.QueryRow(ctx, `
		SELECT id, (pool_needs -> $1::text)::int FROM sluice.workflows WHERE (pool_needs -> $1::text)::int > $2 ORDER BY id LIMIT 1`,
		pool, slots).Scan(&id, &needs))
	switch {
	case err == nil:
		return PoolInUseError{fmt.Errorf("workflow %s has a task that needs %d of the slots of pool %s", id, needs, pool)}
	case errors.Is(err, ErrNotFound):
		return nil
	default:
		return err
	}
}

// A Holder is a task that has slots of a pool, or waits for them.
type Holder struct {
	record.TaskID
	Workflow string
	Size     int
}

// Queue returns the first few of a pool's holders, or else of the tasks that wait for it.
func (s *Pools) Queue(ctx context.Context, pool string, granted bool, limit int) ([]Holder, error) {
	return collect(ctx, s.indexed, func(row pgx.CollectableRow) (h Holder, err error) {
		err = row.Scan(uuidColumn(&h.Run), &h.Task, &h.Item, &h.Workflow, &h.Size)
		return h, err
	}, `
		SELECT run, task, item, workflow, size FROM sluice.slots WHERE pool = $1 AND granted = $2
		ORDER BY reserved DESC, priority DESC, logical_date, ticket, item LIMIT $3`, pool, granted, limit)
}
