package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A querier is a pool, or an [indexedPool].
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// collect runs a query and scans each row.
func collect[T any](ctx context.Context, pool querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := pool.Query(ctx, sql, args...) // the rows carry its error
	return pgx.CollectRows(rows, scan)
}

// one runs a query and scans its row. It is ErrNotFound if there is none.
func one[T any](ctx context.Context, pool querier, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	found, err := firstRow(ctx, pool, scan, sql, args...)
	return found, notFound(err)
}

func firstRow[T any](ctx context.Context, pool querier, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	rows, _ := pool.Query(ctx, sql, args...)
	return pgx.CollectOneRow(rows, scan)
}

func notFound(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// changed makes ErrNotFound of a statement that changed no row.
func changed(done pgconn.CommandTag, err error) error {
	if err == nil && done.RowsAffected() == 0 {
		return ErrNotFound
	}
	return err
}

// countsBy reads a query that gives a name and a number in each row.
func countsBy[K ~string](ctx context.Context, pool querier, query string, args ...any) (map[K]int, error) {
	var name string
	var n int
	all := map[K]int{}
	rows, _ := pool.Query(ctx, query, args...)
	_, err := pgx.ForEachRow(rows, []any{&name, &n}, func() error {
		all[K(name)] = n
		return nil
	})
	return all, err
}
