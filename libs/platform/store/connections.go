package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Connection returns what PutConnections stored.
func (s *Store) Connection(ctx context.Context, id string) (encrypted []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT encrypted FROM sluice.connections WHERE id = $1", storable(id)).Scan(&encrypted)
	return encrypted, notFound(err)
}

// Connections is Connection for several at once. It leaves out those that are not stored.
func (s *Store) Connections(ctx context.Context, ids []string) (encrypted map[string][]byte, err error) {
	return s.readEncrypted(ctx, "SELECT id, encrypted FROM sluice.connections WHERE id = ANY ($1)", storables(ids))
}

// ConnectionIDs lists the stored connections.
func (s *Store) ConnectionIDs(ctx context.Context) ([]string, error) {
	return collect(ctx, s, pgx.RowTo[string], "SELECT id FROM sluice.connections ORDER BY id")
}

// DeleteConnection removes a stored connection.
func (s *Store) DeleteConnection(ctx context.Context, id string) error {
	return notFound(s.pool.QueryRow(ctx, "DELETE FROM sluice.connections WHERE id = $1 RETURNING id", storable(id)).Scan(&id))
}
