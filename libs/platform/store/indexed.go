package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// useIndexes has the rest of its transaction planned for indexes, whatever the tables' statistics say. A plan that
// was cached while a table was small would otherwise go on scanning it, however much a burst has made it grow.
// It also has each statement planned only once, and turns off JIT, which the penalty on a scan would set off.
const useIndexes = `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('plan_cache_mode', 'force_generic_plan', true), set_config('jit', 'off', true)`

// An indexedPool is for the statements that look up rows in a table which can grow fast, such as runs, tasks or the inbox.
// It sends [useIndexes] ahead of them, in the same transaction and round trip. Nothing stays in the session,
// so it also works behind a transaction pooler.
type indexedPool struct{ pool *pgxpool.Pool }

// send runs a batch as one transaction, and calls the functions that were queued with its statements.
func (p indexedPool) send(ctx context.Context, batch *pgx.Batch) error {
	return p.begin(ctx, batch).Close()
}

func (p indexedPool) begin(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	batch.QueuedQueries = slices.Insert(batch.QueuedQueries, 0, &pgx.QueuedQuery{SQL: useIndexes})
	return p.pool.SendBatch(ctx, batch)
}

// Exec is like that of a pool.
func (p indexedPool) Exec(ctx context.Context, sql string, args ...any) (done pgconn.CommandTag, err error) {
	var batch pgx.Batch
	batch.Queue(sql, args...).Exec(func(tag pgconn.CommandTag) error {
		done = tag
		return nil
	})
	err = p.send(ctx, &batch)
	return done, err
}

// QueryRow is like that of a pool, but sends nothing until its row is scanned.
func (p indexedPool) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return rowFunc(func(into ...any) error {
		_, err := firstRow(ctx, p, func(row pgx.CollectableRow) (struct{}, error) { return struct{}{}, row.Scan(into...) }, sql, args...)
		return err
	})
}

type rowFunc func(into ...any) error

func (scan rowFunc) Scan(into ...any) error { return scan(into...) }

// Query is like that of a pool.
func (p indexedPool) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	var batch pgx.Batch
	batch.Queue(sql, args...)
	results := p.begin(ctx, &batch)
	_, _ = results.Exec() // after an error, the next result has it too
	rows, err := results.Query()
	return &batchRows{Rows: rows, results: results}, err
}

// batchRows are those of a batch's last statement. Closing them ends the batch.
type batchRows struct {
	pgx.Rows
	results  pgx.BatchResults
	closeErr error
}

func (r *batchRows) Next() bool {
	more := r.Rows.Next()
	if !more {
		r.Close()
	}
	return more
}

func (r *batchRows) Close() {
	r.Rows.Close()
	if r.results != nil {
		r.closeErr = r.results.Close()
		r.results = nil
	}
}

func (r *batchRows) Err() error { return cmp.Or(r.Rows.Err(), r.closeErr) }
