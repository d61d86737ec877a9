package store

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A Tick is a workflow's logical date, of which there is at most one scheduled or backfill run.
type Tick struct {
	Workflow string
	// Micros is the date in microseconds since 1970, so that ticks can be compared.
	Micros int64
}

// TickOf is the tick that a run stands for.
func TickOf(run *record.Run) Tick { return Tick{run.Workflow, run.LogicalDate.UnixMicro()} }

// RunsAt returns the runs that those of the ticks have which have one.
func (s *Store) RunsAt(ctx context.Context, ticks []Tick) (map[Tick]record.Run, error) {
	runs, err := collect(ctx, s, scanRun, `
		SELECT r.* FROM unnest($1::text[], $2::timestamptz[]) AS tick (name, date), LATERAL (
			SELECT `+runColumns+` FROM sluice.runs
			WHERE workflow = tick.name AND logical_date = tick.date AND kind IN ('scheduled', 'backfill') LIMIT 1
		) AS r`,
		column(ticks, func(t *Tick) string { return t.Workflow }), column(ticks, func(t *Tick) time.Time { return time.UnixMicro(t.Micros) }))
	found := make(map[Tick]record.Run, len(runs))
	for _, run := range runs {
		found[TickOf(&run)] = run
	}
	return found, err
}

// SpentTicks returns how the runs ended, of those of the ticks whose run has been removed for its age.
func (s *Store) SpentTicks(ctx context.Context, ticks []Tick) (map[Tick]record.State, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT s.* FROM unnest($1::text[], $2::timestamptz[]) AS tick (name, date), LATERAL (
			SELECT workflow, logical_date, state FROM sluice.spent_ticks WHERE workflow = tick.name AND logical_date = tick.date LIMIT 1
		) AS s`,
		column(ticks, func(t *Tick) string { return t.Workflow }), column(ticks, func(t *Tick) time.Time { return time.UnixMicro(t.Micros) }))
	var run record.Run
	spent := map[Tick]record.State{}
	_, err := pgx.ForEachRow(rows, []any{&run.Workflow, &run.LogicalDate, (*string)(&run.State)}, func() error {
		spent[TickOf(&run)] = run.State
		return nil
	})
	return spent, err
}

// Previous returns the run before this one by logical date, and the state of its task of that
// name, which is empty if that has no row. It is ErrNotFound for a workflow's first run.
// With onSchedule, only scheduled and backfill runs count.
func (s *Store) Previous(ctx context.Context, run *record.Run, task string, onSchedule bool) (id uuid.UUID, version string, state record.State, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT id, version, coalesce((SELECT t.state FROM sluice.tasks t WHERE run = id AND item = -1 AND task = $5), '')
		FROM sluice.runs
		WHERE workflow = $1 AND logical_date <= $2 AND (logical_date < $2 OR id < $3) AND shard = $4
			AND (kind IN ('scheduled', 'backfill') OR NOT $6 AND kind <> 'alert')
		ORDER BY logical_date DESC, id DESC LIMIT 1`, run.Workflow, run.LogicalDate, uuidValue(run.ID), run.Shard, task, onSchedule,
	).Scan(uuidColumn(&id), &version, (*string)(&state))
	return id, version, state, notFound(err)
}
