package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// Memory is how long events, idempotency keys and dead letters are kept.
const Memory = 30 * 24 * time.Hour

const lastEvent = "(SELECT coalesce(max(seq), 0) FROM sluice.events)"

// An Event is a CloudEvent that may start runs, or end waits.
type Event struct {
	// Seq and ReceivedAt are set by storing it.
	Seq              int64
	Source, ID, Type string
	// Depth counts the runs that led to it, and Lineage names their workflows.
	Depth      int
	Lineage    []string
	ReceivedAt time.Time
	// Document is the whole event, as structured JSON.
	Document []byte
}

// queueEvents passes over an event whose source and id have been seen. Writers take turns,
// so that numbers become visible in order and a reader's cursor skips nothing.
func queueEvents(batch *pgx.Batch, all []Event) {
	if len(all) == 0 {
		return
	}
	batch.Queue("SELECT pg_advisory_xact_lock($1)", eventLock)
	batch.Queue(`
		INSERT INTO sluice.events (source, id, type, depth, lineage, document)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::int[], $5::text[]::jsonb[], $6::text[]) ON CONFLICT DO NOTHING`,
		column(all, func(e *Event) string { return storable(e.Source) }),
		column(all, func(e *Event) string { return storable(e.ID) }),
		column(all, func(e *Event) string { return storable(e.Type) }),
		column(all, func(e *Event) int { return e.Depth }),
		column(all, func(e *Event) string { return jsonText(e.Lineage, false) }),
		column(all, func(e *Event) string { return storable(string(e.Document)) }))
}

// An Intake is what some messages from outside, or some stored events, have led to.
type Intake struct {
	Events []Event
	Runs   []Submission
	Dead   []DeadLetter
	Deeds  []Deed
	// Workflow, if set, has looked at all events up to LastEvent.
	Workflow  string
	LastEvent int64
}

// Take stores an intake in one transaction. Taking it twice does no harm.
func (s *Store) Take(ctx context.Context, in *Intake) (wakes Wakes, err error) {
	var batch pgx.Batch
	if len(in.Runs) > 0 {
		wakes = queueSubmissions(&batch, in.Runs)
	}
	if len(in.Dead) > 0 {
		type row = DeadLetter
		batch.Queue(`
			INSERT INTO sluice.dead_letters (id, workflow, event_id, event_type, reason, message)
			SELECT DISTINCT ON (1) * FROM unnest($1::uuid[], $2::text[], $3::text[], $4::text[], $5::text[], $6::bytea[]) ORDER BY 1
			ON CONFLICT (id) DO UPDATE SET reason = excluded.reason`,
			column(in.Dead, func(d *row) pgtype.UUID {
				return uuidValue(uuid.NewSHA1(uuid.NewSHA1(uuid.Nil, []byte(d.Workflow)), d.Message))
			}),
			column(in.Dead, func(d *row) string { return storable(d.Workflow) }),
			column(in.Dead, func(d *row) string { return storable(d.EventID) }),
			column(in.Dead, func(d *row) string { return storable(d.EventType) }),
			column(in.Dead, func(d *row) string { return storable(d.Reason) }),
			column(in.Dead, func(d *row) []byte { return append([]byte{}, d.Message...) }))
	}
	if in.Workflow != "" {
		batch.Queue(`
			INSERT INTO sluice.progress AS p (workflow, last_event) VALUES ($1, $2)
			ON CONFLICT (workflow) DO UPDATE SET last_event = greatest(p.last_event, $2)`, in.Workflow, in.LastEvent)
	}
	queueDeeds(&batch, in.Deeds)
	queueEvents(&batch, in.Events)
	return wakes, s.pool.SendBatch(ctx, &batch).Close()
}

// EventPage is how many events one read returns at most.
const EventPage = 200

// Events returns, oldest first, a page of those that come after the number given for their
// type, and no later than upTo.
func (s *Store) Events(ctx context.Context, after map[string]int64, upTo int64) ([]Event, error) {
	types := slices.Collect(maps.Keys(after))
	return collect(ctx, s, pgx.RowToStructByPos[Event], `
		SELECT e.* FROM unnest($1::text[], $2::bigint[]) AS wanted (name, after), LATERAL (
			SELECT seq, source, id, type, depth, lineage, received_at, document FROM sluice.events
			WHERE type = wanted.name AND seq > wanted.after AND seq <= $3 ORDER BY seq LIMIT $4
		) AS e ORDER BY seq LIMIT $4`, types, column(types, func(name *string) int64 { return after[*name] }), upTo, EventPage)
}

// EventSpan returns the number of the last event before a time, and that of the last of all.
func (s *Store) EventSpan(ctx context.Context, since time.Time) (before, last int64, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT coalesce((SELECT seq FROM sluice.events WHERE received_at < $1 ORDER BY received_at DESC LIMIT 1), 0), `+lastEvent,
		since).Scan(&before, &last)
	return before, last, err
}

// LastOfEachType adds to last the number of the latest event of each type, of those in a range.
func (s *Store) LastOfEachType(ctx context.Context, after, upTo int64, last map[string]int64) error {
	rows, _ := s.pool.Query(ctx, "SELECT type, max(seq) FROM sluice.events WHERE seq > $1 AND seq <= $2 GROUP BY type", after, upTo)
	var name string
	var seq int64
	_, err := pgx.ForEachRow(rows, []any{&name, &seq}, func() error { last[name] = seq; return nil })
	return err
}

// A DeadLetter is a message that could not be handled.
type DeadLetter struct {
	// ID and ReceivedAt are set by storing it.
	ID         uuid.UUID
	ReceivedAt time.Time
	// Workflow is the one whose `on` could not take the event, if that is what went wrong.
	Workflow, EventID, EventType, Reason string
	Message                              []byte
}

const deadColumns = "SELECT id, received_at, workflow, event_id, event_type, reason, "

// DeadLetters lists up to limit of them, newest first, without their messages.
func (s *Store) DeadLetters(ctx context.Context, limit int) ([]DeadLetter, error) {
	return collect(ctx, s, pgx.RowToStructByPos[DeadLetter], deadColumns+"NULL::bytea FROM sluice.dead_letters ORDER BY received_at DESC LIMIT $1", limit)
}

// DeadLetter returns one.
func (s *Store) DeadLetter(ctx context.Context, id uuid.UUID) (DeadLetter, error) {
	rows, _ := s.pool.Query(ctx, deadColumns+"message FROM sluice.dead_letters WHERE id = $1", uuidValue(id))
	letter, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[DeadLetter])
	return letter, notFound(err)
}

// DeleteDeadLetter removes one.
func (s *Store) DeleteDeadLetter(ctx context.Context, id uuid.UUID) error {
	return notFound(s.pool.QueryRow(ctx, "DELETE FROM sluice.dead_letters WHERE id = $1 RETURNING true", uuidValue(id)).Scan(new(bool)))
}

// ForgetOld removes some of what is older than Memory, so that each call is short.
func (s *Store) ForgetOld(ctx context.Context) error {
	var batch pgx.Batch
	for _, old := range [][2]string{{"events", "received_at"}, {"run_keys", "created_at"}, {"dead_letters", "received_at"}} {
		batch.Queue("DELETE FROM sluice."+old[0]+" WHERE ctid = ANY (ARRAY(SELECT ctid FROM sluice."+old[0]+
			" WHERE "+old[1]+" < now() - $1::interval LIMIT 50000 FOR UPDATE SKIP LOCKED))", Memory)
	}
	return s.pool.SendBatch(ctx, &batch).Close()
}
