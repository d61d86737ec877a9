package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// PutConnections stores connections that the caller has encrypted, by id, all or none.
// Without overwrite it stores none if any is stored already, and returns those ids.
func (s *Secrets) PutConnections(ctx context.Context, encrypted map[string][]byte, overwrite bool) (taken []string, err error) {
	return s.putEncrypted(ctx, "sluice.connections", encrypted, overwrite)
}

// PutVariables is PutConnections for variables, by name.
func (s *Secrets) PutVariables(ctx context.Context, encrypted map[string][]byte, overwrite bool) (taken []string, err error) {
	return s.putEncrypted(ctx, "sluice.variables", encrypted, overwrite)
}

func (s *Secrets) putEncrypted(ctx context.Context, table string, encrypted map[string][]byte, overwrite bool) (taken []string, err error) {
	ids := slices.Sorted(maps.Keys(encrypted)) // one order, so that two imports cannot deadlock
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback(ctx)
	rows, _ := tx.Query(ctx, `
		WITH written AS (
			INSERT INTO `+table+` (id, encrypted) SELECT * FROM unnest($1::text[], $2::bytea[])
			ON CONFLICT (id) DO UPDATE SET encrypted = excluded.encrypted WHERE $3 RETURNING id)
		SELECT unnest($1::text[]) EXCEPT SELECT id FROM written ORDER BY 1`,
		ids, column(ids, func(id *string) []byte { return encrypted[*id] }), overwrite)
	taken, err = pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(taken) > 0 {
		return taken, err
	}
	return nil, tx.Commit(ctx)
}

func (s *Secrets) readEncrypted(ctx context.Context, query string, args ...any) (map[string][]byte, error) {
	var id string
	var encrypted []byte
	all := map[string][]byte{}
	rows, _ := s.pool.Query(ctx, query, args...)
	_, err := pgx.ForEachRow(rows, []any{&id, &encrypted}, func() error {
		all[id] = encrypted
		return nil
	})
	return all, err
}

// Reencrypt replaces each stored connection, variable and OAuth token with what its function makes of it, all or none, and counts the first two.
func (s *Secrets) Reencrypt(ctx context.Context, connection, variable, tokens func(id string, encrypted []byte) ([]byte, error)) (connections, variables int, err error) {
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		connections, err = reencrypt(ctx, tx, "sluice.connections", connection)
		if err == nil {
			variables, err = reencrypt(ctx, tx, "sluice.variables", variable)
		}
		if err == nil {
			_, err = reencrypt(ctx, tx, "sluice.oauth_tokens", tokens)
		}
		return err
	})
	return connections, variables, err
}

func reencrypt(ctx context.Context, tx pgx.Tx, table string, change func(string, []byte) ([]byte, error)) (int, error) {
	var batch pgx.Batch
	var id string
	var encrypted []byte
	rows, _ := tx.Query(ctx, "SELECT id, encrypted FROM "+table+` ORDER BY id COLLATE "C" FOR UPDATE`)
	_, err := pgx.ForEachRow(rows, []any{&id, &encrypted}, func() error {
		changed, err := change(id, encrypted)
		batch.Queue("UPDATE "+table+" SET encrypted = $2 WHERE id = $1", id, changed)
		return err
	})
	if err != nil {
		return 0, err
	}
	return batch.Len(), tx.SendBatch(ctx, &batch).Close()
}
