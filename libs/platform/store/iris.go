package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// SetIRISConnections records, by id, whether connections are to IRIS. Schedulers see it with the next edition.
func (s *Secrets) SetIRISConnections(ctx context.Context, isIRIS map[string]bool) error {
	ids := slices.Sorted(maps.Keys(isIRIS))
	_, err := s.pool.Exec(ctx, `
		WITH given AS (SELECT * FROM unnest($1::text[], $2::bool[]) AS g (id, is_iris)),
		others AS (DELETE FROM sluice.iris_connections WHERE id IN (SELECT id FROM given WHERE NOT is_iris))
		INSERT INTO sluice.iris_connections SELECT id FROM given WHERE is_iris ON CONFLICT DO NOTHING`,
		storables(ids), column(ids, func(id *string) bool { return isIRIS[*id] }))
	return err
}

// IRISConnections returns the ids of those that are.
func (s *Routing) IRISConnections(ctx context.Context) (map[string]bool, error) {
	ids, err := collect(ctx, s.pool, pgx.RowTo[string], "SELECT id FROM sluice.iris_connections")
	all := make(map[string]bool, len(ids))
	for _, id := range ids {
		all[id] = true
	}
	return all, err
}
