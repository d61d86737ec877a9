package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// connectionPools starts the names of the pools that limit connections.
var connectionPools = record.ConnectionPool("")

// queueSlots frees and asks for slots, and grants all that then fit, to any shard's tasks.
func queueSlots(batch *pgx.Batch, freed []record.Slot, asked []record.SlotRequest, wakes Wakes) {
	type request = record.SlotRequest
	pools := slices.Concat(column(freed, func(s *record.Slot) string { return s.Pool }), column(asked, func(r *request) string { return r.Pool }))
	if len(pools) == 0 {
		return
	}
	slices.Sort(pools)
	changeSlots(batch, slices.Compact(pools), wakes, func() {
		batch.Queue(`
			DELETE FROM sluice.slots WHERE ctid = ANY (ARRAY(
				SELECT (SELECT ctid FROM sluice.slots s WHERE (s.run, s.task, s.item, s.pool) = (f.run, f.task, f.item, f.pool))
				FROM unnest($1::uuid[], $2::text[], $3::int[], $4::text[]) AS f (run, task, item, pool)))`, slotArrays(freed)...)
		batch.Queue(`
			INSERT INTO sluice.slots (run, task, item, pool, ticket, workflow, shard, size, priority, logical_date)
			SELECT * FROM unnest($1::uuid[], $2::text[], $3::int[], $4::text[], $5::timestamptz[], $6::text[], $7::int[], $8::int[], $9::bigint[], $10::timestamptz[])
			ON CONFLICT (run, task, item, pool) DO UPDATE SET ticket = excluded.ticket, granted = false`,
			append(slotArrays(column(asked, func(r *request) record.Slot { return r.Slot })),
				column(asked, func(r *request) time.Time { return r.Ticket }),
				column(asked, func(r *request) string { return r.Workflow }),
				column(asked, func(r *request) int32 { return r.Shard }),
				column(asked, func(r *request) int { return r.Size }),
				column(asked, func(r *request) int { return r.Priority }),
				column(asked, func(r *request) time.Time { return r.LogicalDate }))...)
	})
}

func slotArrays(slots []record.Slot) []any {
	return []any{
		column(slots, func(s *record.Slot) pgtype.UUID { return uuidValue(s.Run) }),
		column(slots, func(s *record.Slot) string { return s.Task }),
		column(slots, func(s *record.Slot) int { return s.Item }),
		column(slots, func(s *record.Slot) string { return s.Pool }),
	}
}

// changeSlots queues change between taking the pools' locks and serving their lines.
func changeSlots(batch *pgx.Batch, pools []string, wakes Wakes, change func()) {
	batch.Queue("SELECT sluice.lock_pools($1)", pools)
	change()
	batch.Queue("SELECT * FROM sluice.grant_slots($1)", pools).Query(wakes.read)
}

// freeAbandonedSlots takes back the slots of runs that were ended without their engine.
func (s *Store) freeAbandonedSlots(ctx context.Context) error {
	const abandoned = " FROM sluice.slots WHERE (SELECT ended_at FROM sluice.runs WHERE id = run) IS NOT NULL"
	pools, err := collect(ctx, s, pgx.RowTo[string], "SELECT DISTINCT pool"+abandoned)
	if len(pools) == 0 {
		return err
	}
	var batch pgx.Batch
	changeSlots(&batch, pools, Wakes{}, func() { batch.Queue("DELETE"+abandoned+" AND pool = ANY ($1)", pools) })
	return s.pool.SendBatch(ctx, &batch).Close()
}

// A Pool limits how many tasks run at once, across all workflows.
type Pool struct {
	Name, Doc string
	// Used counts slots, and Waiting tasks.
	Slots, Used, Waiting int
}

// Pools lists the pools by name, those of connections too.
func (s *Store) Pools(ctx context.Context) ([]Pool, error) {
	return collect(ctx, s, pgx.RowToStructByPos[Pool], `
		SELECT name, doc, slots, used, waiting FROM sluice.pools, LATERAL (
			SELECT coalesce(sum(size) FILTER (WHERE granted), 0) AS used, count(*) FILTER (WHERE NOT granted) AS waiting
			FROM sluice.slots WHERE pool = name
		) AS counted ORDER BY name`)
}

// CheckNeeds returns the workflows whose pools exist, or are declared by any of them, and have
// enough slots, and whose default connection exists if they rely on it; and the problems of the rest.
func (s *Store) CheckNeeds(ctx context.Context, all []*workflow.Workflow) (fit []*workflow.Workflow, problems workflow.Problems, err error) {
	pools, err := s.Pools(ctx)
	if err != nil {
		return nil, nil, err
	}
	connections, err := s.ConnectionIDs(ctx)
	if err != nil {
		return nil, nil, err
	}
	sizes, hasDefault := map[string]int{}, slices.Contains(connections, tasks.IRISDefault)
	for _, w := range slices.Backward(all) {
		for name, slots := range w.Pools {
			sizes[name] = int(slots)
		}
	}
	for _, pool := range pools {
		sizes[pool.Name] = pool.Slots
	}
	for _, w := range all {
		if wrong := append(w.CheckPools(sizes), w.CheckDefaultConnection(hasDefault)...); wrong != nil {
			problems = append(problems, wrong...)
		} else {
			fit = append(fit, w)
		}
	}
	return fit, problems, nil
}

// A NeededError refuses a change to a pool that would leave a deployed workflow waiting for ever.
type NeededError struct{ error }

// SetPool creates or resizes a pool. With no slots it holds back all its tasks.
// A nil doc keeps the one that it has.
func (s *Store) SetPool(ctx context.Context, name string, slots int, doc *string) (Wakes, error) {
	if slots > 0 {
		if err := s.refuseIfNeeded(ctx, name, slots); err != nil {
			return nil, err
		}
	}
	return s.changePools(ctx, []string{name}, `
		INSERT INTO sluice.pools AS p VALUES ($1, $2, coalesce($3, ''))
		ON CONFLICT (name) DO UPDATE SET slots = $2, doc = coalesce($3, p.doc)`, name, slots, doc)
}

// DeletePool removes a pool that no deployed workflow uses.
func (s *Store) DeletePool(ctx context.Context, name string) (Wakes, error) {
	if err := s.refuseIfNeeded(ctx, name, 0); err != nil {
		return nil, err
	}
	return s.changePools(ctx, []string{name}, "DELETE FROM sluice.pools WHERE name = $1", name)
}

func (s *Store) refuseIfNeeded(ctx context.Context, pool string, slots int) error {
	var id string
	var needs int
	err := notFound(s.pool.QueryRow(ctx, `
		SELECT id, (pool_needs -> $1::text)::int FROM sluice.workflows WHERE (pool_needs -> $1::text)::int > $2 ORDER BY id LIMIT 1`,
		pool, slots).Scan(&id, &needs))
	switch {
	case err == nil:
		return NeededError{fmt.Errorf("workflow %s has a task that needs %d of the slots of pool %s", id, needs, pool)}
	case errors.Is(err, ErrNotFound):
		return nil
	default:
		return err
	}
}

// ConnectionLimits returns what SetConnectionLimits has recorded.
func (s *Store) ConnectionLimits(ctx context.Context) (map[string]int, error) {
	return countsBy[string](ctx, s, "SELECT substr(name, length($1) + 1), slots FROM sluice.pools WHERE starts_with(name, $1)", connectionPools)
}

// SetConnectionLimits records max_connections by connection id, with 0 for no limit.
func (s *Store) SetConnectionLimits(ctx context.Context, limits map[string]int) error {
	ids := slices.Sorted(maps.Keys(limits))
	names := column(ids, func(id *string) string { return record.ConnectionPool(storable(*id)) })
	_, err := s.changePools(ctx, names, `
		WITH wanted AS (SELECT * FROM unnest($1::text[], $2::int[]) AS w (name, slots)),
		unlimited AS (DELETE FROM sluice.pools WHERE name IN (SELECT name FROM wanted WHERE slots = 0))
		INSERT INTO sluice.pools (name, slots) SELECT * FROM wanted WHERE slots > 0
		ON CONFLICT (name) DO UPDATE SET slots = excluded.slots`, names, column(ids, func(id *string) int { return limits[*id] }))
	return err
}

func (s *Store) changePools(ctx context.Context, names []string, sql string, args ...any) (Wakes, error) {
	var batch pgx.Batch
	wakes := Wakes{}
	batch.Queue(nextEdition)
	changeSlots(&batch, names, wakes, func() { batch.Queue(sql, args...) })
	return wakes, s.pool.SendBatch(ctx, &batch).Close()
}

// A Holder is a task that has slots of a pool, or is in line for them.
type Holder struct {
	record.TaskID
	Workflow string
	Size     int
}

// PoolLine returns the first few of a pool's holders, or else of the tasks that wait for it.
func (s *Store) PoolLine(ctx context.Context, pool string, granted bool, limit int) ([]Holder, error) {
	return collect(ctx, s, func(row pgx.CollectableRow) (h Holder, err error) {
		err = row.Scan(uuidColumn(&h.Run), &h.Task, &h.Item, &h.Workflow, &h.Size)
		return h, err
	}, `
		SELECT run, task, item, workflow, size FROM sluice.slots WHERE pool = $1 AND granted = $2
		ORDER BY reserved DESC, priority DESC, logical_date, ticket, item LIMIT $3`, pool, granted, limit)
}
