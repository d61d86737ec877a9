package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
)

// syncing copies a table all through the faults. Its overlap is short, so that no later sync reads again what an earlier one missed.
// Its second task counts its runs in the state.
const syncing = `
schedule: every 1s
tasks:
  copy:
    type: sql.sync
    source: {connection: data, table: orders}
    connection: data
    table: orders_copy
    watermark: version
    overlap: 20
    deletes: remove
    retries: 50
    retry_delay: 0.5s
  count: {type: noop, needs: copy, remember: {runs: "{{ state.get('runs', 0) + 1 }}"}}
`

const createOrders = `
	CREATE SEQUENCE versions;
	CREATE TABLE orders (id int PRIMARY KEY, amount int, version bigint DEFAULT nextval('versions'));
	INSERT INTO orders (id, amount) SELECT n, 0 FROM generate_series(0, 999) AS n`

// changeOrders inserts, updates and deletes rows of the source until ctx ends. A change that meets a fault may be lost.
func (l *load) changeOrders(ctx context.Context) {
	for ctx.Err() == nil {
		// A change is never cut short, so none is committed after this returns.
		_, _ = l.data.Exec(context.WithoutCancel(ctx), `
			WITH deleted AS (DELETE FROM orders WHERE id = $1 AND id <> $2)
			INSERT INTO orders (id, amount) VALUES ($2, 0)
			ON CONFLICT (id) DO UPDATE SET amount = orders.amount + 1, version = excluded.version`, rand.IntN(2000), rand.IntN(2000))
		retry.Sleep(ctx, 20*time.Millisecond)
	}
}

// verifySync waits for one sync that began after the last change, and compares the copy with its source.
func (l *load) verifySync(ctx context.Context) error {
	quiet := time.Now()
	var runs, failed, counted, late int
	err := await(ctx, "a sync of the quiet source has ended", func(ctx context.Context) error {
		err := l.state.QueryRow(ctx, `
			SELECT count(*) FILTER (WHERE state = 'success'), count(*) FILTER (WHERE state = 'failed'), count(ended_at) FILTER (WHERE started_at > $1),
				coalesce((SELECT (entry::json ->> 'value')::int FROM sluice.state WHERE workflow = 'syncing' AND name = 'runs'), 0)
			FROM sluice.runs WHERE workflow = 'syncing'`, quiet).Scan(&runs, &failed, &late, &counted)
		if err == nil && late == 0 {
			return errNotYet
		}
		return err
	})
	if err != nil {
		return err
	}
	var rows, changes, differing int
	err = l.data.QueryRow(ctx, `
		SELECT count(s.id), max(s.version) - 1000, count(*) FILTER (WHERE (s.id, s.amount, s.version) IS DISTINCT FROM (c.id, c.amount, c.version))
		FROM orders s FULL JOIN orders_copy c ON c.id = s.id`).Scan(&rows, &changes, &differing)
	if err != nil {
		return err
	}
	l.printf("%d syncs followed %d changes: %d failed, and %d of %d rows differ from the source. The state counted %d", runs, changes, failed, differing, rows, counted)
	switch {
	case failed > 0 || differing > 0:
		return errors.New("a sync failed, or the copy differs from its source")
	case counted != runs:
		return fmt.Errorf("%d runs succeeded, but the state counted %d", runs, counted)
	default:
		return nil
	}
}
