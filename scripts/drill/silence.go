package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

const (
	// silent has more queries and sensors than the executors have slots. The lock keeps them until their link is cut.
	silent = `
defaults: {connection: silent, retries: 50, retry_delay: 0.5s}
tasks:
  query: {type: sql, for_each: "{{ range(80) | list }}", sql: SELECT 1 FROM pg_advisory_xact_lock_shared(1)}
  sensor: {type: sql.sensor, poke_interval: 1s, for_each: "{{ range(50) | list }}", sql: SELECT 1 FROM pg_advisory_xact_lock_shared(1)}
`
	// bystander needs the same executors, and another connection.
	bystander = `
defaults: {connection: data, retries: 50, retry_delay: 0.5s}
tasks:
  query: {type: sql, sql: SELECT 1}
  sensor: {type: sql.sensor, sql: SELECT 1, poke_interval: 1s, timeout: 1m}
`
	// silentSlots is most of the slots of sql-executor and sensor-poller together.
	silentSlots = 80
)

// silenceTarget has a database stop answering while its tasks hold the slots. Others must run all the same.
func (s *injector) silenceTarget(ctx context.Context, pick int) error {
	locker, err := pgx.Connect(ctx, s.postgres.LocalURL())
	if err != nil {
		return err
	}
	defer locker.Close(ctx)
	if _, err := locker.Exec(ctx, "SELECT pg_advisory_lock(1)"); err != nil {
		return err
	}
	held, err := s.begin(ctx, "silent")
	if err != nil {
		return err
	}
	err = await(ctx, "the target's tasks hold the slots", func(ctx context.Context) error {
		var waiting int
		err := s.data.QueryRow(ctx, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'").Scan(&waiting)
		if err == nil && waiting < silentSlots {
			err = fmt.Errorf("they hold %d", waiting)
		}
		return err
	})
	if err != nil {
		return err
	}

	mend := s.silentTarget.cut(pick%2 == 0)
	start := time.Now()
	other, err := s.begin(ctx, "bystander")
	if err == nil {
		err = s.awaitSuccess(ctx, other)
	}
	s.bystanders = append(s.bystanders, time.Since(start))
	mend()
	if err := errors.Join(err, locker.Close(ctx)); err != nil {
		return err
	}
	return s.awaitSuccess(ctx, held)
}

func (l *load) awaitSuccess(ctx context.Context, run string) error {
	var state record.State
	err := await(ctx, "run "+run+" has ended", func(ctx context.Context) error {
		return l.state.QueryRow(ctx, "SELECT state FROM sluice.runs WHERE id = $1 AND ended_at IS NOT NULL", run).Scan(&state)
	})
	if err != nil || state == record.Success {
		return err
	}
	var cause string
	err = l.state.QueryRow(ctx, "SELECT coalesce(min(task || ': ' || error), '') FROM sluice.tasks WHERE run = $1 AND state = 'failed'", run).Scan(&cause)
	return errors.Join(err, fmt.Errorf("run %s has ended as %s: %s", run, state, cause))
}
