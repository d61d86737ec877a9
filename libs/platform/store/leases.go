package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Leases shares the shards out among the schedulers.
type Leases struct {
	pool    *pgxpool.Pool
	indexed indexedPool
}

// A Fence is a scheduler's hold on a shard. The number rises whenever a shard is
// acquired, so a former owner's commits fail.
type Fence struct {
	Shard  int32
	Number int64
}

// A Lease is a scheduler's identity, under which it holds shards for as long as it renews it.
type Lease struct {
	Owner string
	// Private is the one shard of a `sluice run`, or 0 for a share of the shared ones.
	Private int32
	// Term is how long the lease lasts from each renewal, by the database's clock.
	Term time.Duration
	// BrokerUnreachable tells that the owner cannot reach the broker. It then has no share while another can.
	BrokerUnreachable bool
	// Format is the newest that the owner knows. It has no share while a scheduler with a newer one can take it.
	Format int
}

// Renew extends the lease, and returns how many shards its owner should hold.
func (s *Leases) Renew(ctx context.Context, l Lease) (share int, err error) {
	var before, peers, better int
	err = s.pool.QueryRow(ctx, `
		WITH renewed AS (
			INSERT INTO sluice.schedulers (id, private, expires_at, deaf, format) VALUES ($1, $2, now() + $3, $4, $5)
			ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at, deaf = excluded.deaf
		)
		SELECT count(*) FILTER (WHERE deaf = $4 AND format = $5 AND id < $1), count(*) FILTER (WHERE deaf = $4 AND format = $5),
			count(*) FILTER (WHERE (NOT deaf, format) > (NOT $4, $5))
		FROM sluice.schedulers WHERE id <> $1 AND NOT private AND expires_at > now()`,
		l.Owner, l.Private != 0, l.Term, l.BrokerUnreachable, l.Format).Scan(&before, &peers, &better)
	return l.Share(before, peers, better), err
}

// Share is how many shards the owner should hold. The other live schedulers are ranked, first by
// whether they reach the broker and then by format: better of them rank above the owner, and
// others with it. Of those others, before have a lower id.
func (l Lease) Share(before, others, better int) int {
	switch {
	case l.Private != 0:
		return 1
	case better > 0:
		return 0
	case before < SharedShards%(others+1):
		return SharedShards/(others+1) + 1
	default:
		return SharedShards / (others + 1)
	}
}

// EndStalled ends the sessions of services that went silent halfway through sending a transaction,
// as when frozen or cut off, if their locks hold up another session or a shard's takeover,
// and after a minute in any case. No time-out of the server's covers that state.
func (s *Leases) EndStalled(ctx context.Context, after time.Duration) (ended int, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity a
		WHERE datname = current_database() AND usename = current_user AND application_name = current_setting('application_name')
			AND state = 'active' AND wait_event = 'ClientRead' AND query_start < now() - $1::interval
			AND (query_start < now() - interval '1 minute'
				OR pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock')
				OR EXISTS (
					SELECT FROM sluice.shards s WHERE s.id < $2 AND s.xmax = a.backend_xid
						AND NOT EXISTS (SELECT FROM sluice.schedulers o WHERE o.id = s.owner AND o.expires_at > now())))`,
		after, SharedShards).Scan(&ended)
	return ended, err
}

// Acquire takes up to n shards besides those held: ones whose owner has let go or let its
// lease lapse, or is of an older format, and the caller's own that it has had to forget. It waits for no former owner.
func (s *Leases) Acquire(ctx context.Context, l Lease, held []int32, n int) ([]Fence, error) {
	if l.Private != 0 {
		return collect(ctx, s.pool, pgx.RowToStructByPos[Fence], `
			INSERT INTO sluice.shards AS s (id, owner) VALUES ($1, $2)
			ON CONFLICT (id) DO UPDATE SET fence = s.fence + 1 WHERE s.owner = $2
			RETURNING id, fence`, l.Private, l.Owner)
	}
	return collect(ctx, s.pool, pgx.RowToStructByPos[Fence], `
		WITH free AS (
			SELECT id FROM sluice.shards
			WHERE id < $2 AND id <> ALL (coalesce($3::int[], '{}'))
				AND (owner = $1 OR NOT EXISTS (SELECT FROM sluice.schedulers o WHERE o.id = owner AND o.expires_at > now() AND o.format >= $5))
			ORDER BY owner IS DISTINCT FROM $1, id LIMIT $4
			FOR UPDATE SKIP LOCKED
		)
		UPDATE sluice.shards s SET owner = $1, fence = fence + 1 FROM free WHERE s.id = free.id
		RETURNING s.id, s.fence`, l.Owner, SharedShards, held, n, l.Format)
}

// Release lets others take the owner's shared shards, but for those that it keeps.
func (s *Leases) Release(ctx context.Context, l Lease, keep []int32) error {
	_, err := s.pool.Exec(ctx, `
		UPDATE sluice.shards SET owner = NULL WHERE id < $2 AND owner = $1 AND id <> ALL (coalesce($3::int[], '{}'))`,
		l.Owner, SharedShards, keep)
	return err
}

// Resign ends the lease at once, so that nobody has to wait for it to lapse.
func (s *Leases) Resign(ctx context.Context, l Lease) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM sluice.schedulers WHERE id = $1", l.Owner)
	return err
}

// CancelOrphans forgets schedulers whose lease lapsed longer ago than after, and cancels
// the runs of private shards that have no scheduler: no other process will ever finish them.
func (s *Leases) CancelOrphans(ctx context.Context, after time.Duration) error {
	var batch pgx.Batch
	batch.Queue("DELETE FROM sluice.schedulers WHERE expires_at < now() - $1::interval", after)
	batch.Queue(`
		WITH orphaned AS (
			DELETE FROM sluice.shards WHERE id >= $1 AND NOT EXISTS (SELECT FROM sluice.schedulers o WHERE o.id = owner)
			RETURNING id
		), unread AS (
			DELETE FROM sluice.inbox WHERE shard IN (SELECT id FROM orphaned)
		), cancelled AS (
			UPDATE sluice.runs SET state = 'cancelled', cancelling = false, shelf = 0, stopping = '', ended_at = now()
			WHERE state IN ('queued', 'running') AND shard IN (SELECT id FROM orphaned) AND EXISTS (SELECT FROM orphaned)
			RETURNING id
		)
		UPDATE sluice.tasks SET state = 'cancelled', ended_at = now(), standing = '',
			error = CASE state WHEN 'running' THEN 'outcome unknown: its sluice run process ended' ELSE error END
		WHERE run IN (SELECT id FROM cancelled) AND state IN ('pending', 'queued', 'running', 'waiting')`, SharedShards)
	if err := s.indexed.send(ctx, &batch); err != nil {
		return err
	}
	return s.freeOrphanedSlots(ctx)
}

// freeOrphanedSlots takes back the slots of runs that were ended without their engine.
func (s *Leases) freeOrphanedSlots(ctx context.Context) error {
	const orphaned = " FROM sluice.slots WHERE (SELECT ended_at FROM sluice.runs WHERE id = run) IS NOT NULL"
	pools, err := collect(ctx, s.indexed, pgx.RowTo[string], "SELECT DISTINCT pool"+orphaned)
	if len(pools) == 0 {
		return err
	}
	var batch pgx.Batch
	changeSlots(&batch, pools, Wakes{}, func() { batch.Queue("DELETE"+orphaned+" AND pool = ANY ($1)", pools) })
	return s.indexed.send(ctx, &batch)
}
