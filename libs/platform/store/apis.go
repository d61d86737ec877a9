package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// ChangeTokens has change replace a client's encrypted OAuth tokens, while no other caller can.
// They are empty at first. If change returns nil, they stay as they are.
func (s *Secrets) ChangeTokens(ctx context.Context, id string, change func(encrypted []byte, now time.Time) ([]byte, error)) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "INSERT INTO sluice.oauth_tokens VALUES ($1, '') ON CONFLICT DO NOTHING", id); err != nil {
			return err
		}
		var encrypted []byte
		var now time.Time
		err := tx.QueryRow(ctx, "SELECT encrypted, clock_timestamp() FROM sluice.oauth_tokens WHERE id = $1 FOR UPDATE", id).Scan(&encrypted, &now)
		if err != nil {
			return err
		}
		changed, err := change(encrypted, now)
		if err != nil || changed == nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE sluice.oauth_tokens SET encrypted = $2 WHERE id = $1", id, changed)
		return err
	})
}

// TakeTurn lets the caller send a request to an API, unless another was sent within the interval. It then returns how long to wait.
func (s *Secrets) TakeTurn(ctx context.Context, api string, interval time.Duration) (wait time.Duration, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH taken AS (
			INSERT INTO sluice.request_turns AS t VALUES ($1, clock_timestamp())
			ON CONFLICT (api) DO UPDATE SET taken_at = clock_timestamp()
			WHERE clock_timestamp() NOT BETWEEN t.taken_at - interval '1 s' AND t.taken_at + $2::interval RETURNING 1)
		SELECT CASE WHEN EXISTS (SELECT FROM taken) THEN interval '0'
			ELSE greatest((SELECT taken_at + $2::interval - clock_timestamp() FROM sluice.request_turns WHERE api = $1), interval '1 ms') END`,
		storable(api), interval).Scan(&wait)
	return wait, err
}
