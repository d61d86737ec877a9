package store

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/core/record"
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

// changeSlots queues change between taking the pools' locks and granting what then fits.
func changeSlots(batch *pgx.Batch, pools []string, wakes Wakes, change func()) {
	batch.Queue("SELECT sluice.lock_pools($1)", pools)
	change()
	batch.Queue("SELECT * FROM sluice.grant_slots($1)", pools).Query(wakes.read)
}

func changePools(ctx context.Context, pool indexedPool, names []string, sql string, args ...any) (Wakes, error) {
	var batch pgx.Batch
	wakes := Wakes{}
	batch.Queue(bumpCatalogRevision)
	changeSlots(&batch, names, wakes, func() { batch.Queue(sql, args...) })
	return wakes, pool.send(ctx, &batch)
}
