package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

// queueOperators makes a deployment's operators the current ones of their names.
func queueOperators(batch *pgx.Batch, d Deployment) error {
	batch.Queue("DELETE FROM sluice.operators WHERE origin = ANY ($1)", d.Prune)
	for _, o := range d.Operators {
		metadata, err := json.Marshal(o)
		if err != nil {
			return fmt.Errorf("encode operator %s: %w", o.Name, err)
		}
		batch.Queue(`
			INSERT INTO sluice.operators (name, origin, bundle, path, metadata) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (name) DO UPDATE SET origin = $2, bundle = $3, path = $4, metadata = $5`,
			o.Name, d.Origin, o.Folder.Bundle, storable(o.Folder.Path), storable(string(metadata)))
	}
	return nil
}

// Operators returns the deployed operators, private ones too.
func (s *Workflows) Operators(ctx context.Context) (operator.Catalogue, error) {
	return collect(ctx, s.pool, func(row pgx.CollectableRow) (*operator.Operator, error) {
		var o operator.Operator
		var metadata []byte
		if err := row.Scan(&o.Folder.Bundle, &o.Folder.Path, &metadata); err != nil {
			return nil, err
		}
		return &o, json.Unmarshal(metadata, &o)
	}, "SELECT bundle, path, metadata FROM sluice.operators ORDER BY name")
}
