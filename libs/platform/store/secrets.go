package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Secrets keeps connections, their tokens and variables, which its caller encrypts, and the turns of requests.
type Secrets struct {
	pool    *pgxpool.Pool
	indexed indexedPool
}

// Connection returns what PutConnections stored.
func (s *Secrets) Connection(ctx context.Context, id string) (encrypted []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT encrypted FROM sluice.connections WHERE id = $1", storable(id)).Scan(&encrypted)
	return encrypted, notFound(err)
}

// Connections is Connection for several at once. It leaves out those that are not stored.
func (s *Secrets) Connections(ctx context.Context, ids []string) (encrypted map[string][]byte, err error) {
	return s.readEncrypted(ctx, "SELECT id, encrypted FROM sluice.connections WHERE id = ANY ($1)", storables(ids))
}

// ConnectionIDs lists the stored connections.
func (s *Secrets) ConnectionIDs(ctx context.Context) ([]string, error) {
	return collect(ctx, s.pool, pgx.RowTo[string], "SELECT id FROM sluice.connections ORDER BY id")
}

// DeleteConnection removes a stored connection.
func (s *Secrets) DeleteConnection(ctx context.Context, id string) error {
	return notFound(s.pool.QueryRow(ctx, "DELETE FROM sluice.connections WHERE id = $1 RETURNING id", storable(id)).Scan(&id))
}

// Variable returns what PutVariables stored under a name.
func (s *Secrets) Variable(ctx context.Context, name string) (encrypted []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT encrypted FROM sluice.variables WHERE id = $1", storable(name)).Scan(&encrypted)
	return encrypted, notFound(err)
}

// Variables returns all that PutVariables stored, by name.
func (s *Secrets) Variables(ctx context.Context) (map[string][]byte, error) {
	return s.readEncrypted(ctx, `SELECT id, encrypted FROM sluice.variables ORDER BY id`)
}

// DeleteVariable removes a stored variable.
func (s *Secrets) DeleteVariable(ctx context.Context, name string) error {
	return notFound(s.pool.QueryRow(ctx, "DELETE FROM sluice.variables WHERE id = $1 RETURNING id", storable(name)).Scan(&name))
}

// ConnectionLimits returns what SetConnectionLimits has recorded.
func (s *Secrets) ConnectionLimits(ctx context.Context) (map[string]int, error) {
	return countsBy[string](ctx, s.pool, "SELECT substr(name, length($1) + 1), slots FROM sluice.pools WHERE starts_with(name, $1)", connectionPools)
}

// SetConnectionLimits records max_connections by connection id, with 0 for no limit.
func (s *Secrets) SetConnectionLimits(ctx context.Context, limits map[string]int) error {
	ids := slices.Sorted(maps.Keys(limits))
	names := column(ids, func(id *string) string { return record.ConnectionPool(storable(*id)) })
	_, err := changePools(ctx, s.indexed, names, `
		WITH wanted AS (SELECT * FROM unnest($1::text[], $2::int[]) AS w (name, slots)),
		unlimited AS (DELETE FROM sluice.pools WHERE name IN (SELECT name FROM wanted WHERE slots = 0))
		INSERT INTO sluice.pools (name, slots) SELECT * FROM wanted WHERE slots > 0
		ON CONFLICT (name) DO UPDATE SET slots = excluded.slots`, names, column(ids, func(id *string) int { return limits[*id] }))
	return err
}
