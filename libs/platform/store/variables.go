package store

import (
	"context"
)

// Variable returns what PutVariables stored under a name.
func (s *Store) Variable(ctx context.Context, name string) (encrypted []byte, err error) {
	err = s.pool.QueryRow(ctx, "SELECT encrypted FROM sluice.variables WHERE id = $1", storable(name)).Scan(&encrypted)
	return encrypted, notFound(err)
}

// Variables returns all that PutVariables stored, by name.
func (s *Store) Variables(ctx context.Context) (map[string][]byte, error) {
	return s.readEncrypted(ctx, `SELECT id, encrypted FROM sluice.variables ORDER BY id`)
}

// DeleteVariable removes a stored variable.
func (s *Store) DeleteVariable(ctx context.Context, name string) error {
	return notFound(s.pool.QueryRow(ctx, "DELETE FROM sluice.variables WHERE id = $1 RETURNING id", storable(name)).Scan(&name))
}
