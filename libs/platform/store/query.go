package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// collect runs a query and scans each row.
func collect[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := pool.Query(ctx, sql, args...) // the rows carry its error
	return pgx.CollectRows(rows, scan)
}

// one runs a query and scans its row. It is ErrNotFound if there is none.
func one[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], sql string, args ...any) (T, error) {
	rows, _ := pool.Query(ctx, sql, args...)
	found, err := pgx.CollectOneRow(rows, scan)
	return found, notFound(err)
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
func countsBy[K ~string](ctx context.Context, pool *pgxpool.Pool, query string, args ...any) (map[K]int, error) {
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
