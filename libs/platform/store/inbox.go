package store

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// A Letter is a row of the inbox, through which others ask a shard's owner to change a run.
type Letter struct {
	ID uuid.UUID
	record.Request
}

// Wakes has, by shard, the inbox rows that a transaction added. A shard with none listed
// must read its whole inbox, in order, because one of its rows may depend on an earlier one.
type Wakes map[int32][]uuid.UUID

func (w Wakes) add(shard int32, verb record.Verb, id uuid.UUID) {
	if rows, listed := w[shard]; verb == record.Cancel || verb == record.Revise || listed && rows == nil {
		w[shard] = nil
	} else {
		w[shard] = append(rows, id)
	}
}

// A Submission is a new run, with what makes asking for it twice safe.
type Submission struct {
	Run record.Run
	// Key, if not empty, starts at most one run of the workflow.
	// Fingerprint is kept with it, and tells a repeated request from another.
	Key, Fingerprint string
	// MustBeCurrent passes over the run if its version is no longer the one deployed.
	MustBeCurrent bool
}

// Submit puts runs in the inbox, in one transaction, but for those whose key has been used.
// Its Wakes list exactly the runs that it took. The deeds share that transaction.
func (s *Store) Submit(ctx context.Context, all []Submission, deeds ...Deed) (Wakes, error) {
	var batch pgx.Batch
	wakes := queueSubmissions(&batch, all)
	queueDeeds(&batch, deeds)
	return wakes, s.pool.SendBatch(ctx, &batch).Close()
}

const intoInbox = " INSERT INTO sluice.inbox (id, shard, kind, workflow, source, payload) SELECT id, shard, 'start', workflow, source, payload FROM asked"

var (
	withAsked = `
		WITH asked AS (
			SELECT * FROM (` + rowsOf("uuid int text text text text text text") + `, generate_subscripts($1, 1))
				AS a (id, shard, workflow, version, key, fingerprint, source, payload, place)
			WHERE version = '' OR version = (SELECT w.version FROM sluice.workflows w WHERE w.id = a.workflow AND NOT removed)
		)`
	submitKeyless = withAsked + intoInbox + " RETURNING shard, id"
	submitKeyed   = withAsked + `, first_use AS (
			INSERT INTO sluice.run_keys (workflow, key, run, fingerprint)
			SELECT workflow, key, id, fingerprint FROM asked WHERE key <> '' ORDER BY workflow, key, place
			ON CONFLICT DO NOTHING RETURNING run
		)` + intoInbox + " WHERE key = '' OR id IN (SELECT run FROM first_use) RETURNING shard, id"
)

func queueSubmissions(batch *pgx.Batch, all []Submission) Wakes {
	wakes := Wakes{}
	statement := submitKeyless
	if slices.ContainsFunc(all, func(s Submission) bool { return s.Key != "" }) {
		statement = submitKeyed
	}
	batch.Queue(statement,
		column(all, func(s *Submission) pgtype.UUID { return uuidValue(s.Run.ID) }),
		column(all, func(s *Submission) int32 { return s.Run.Shard }),
		column(all, func(s *Submission) string { return s.Run.Workflow }),
		column(all, func(s *Submission) string {
			if s.MustBeCurrent {
				return s.Run.Version
			}
			return ""
		}),
		column(all, func(s *Submission) string { return storable(s.Key) }),
		column(all, func(s *Submission) string { return s.Fingerprint }),
		column(all, func(s *Submission) string { return sourceOf(&s.Run) }),
		column(all, func(s *Submission) string { return jsonText(record.StartRequest(&s.Run), false) }),
	).Query(wakes.read)
	return wakes
}

// read takes the shards and ids of rows that need no order.
func (w Wakes) read(rows pgx.Rows) error {
	var shard int32
	var id uuid.UUID
	_, err := pgx.ForEachRow(rows, []any{&shard, uuidColumn(&id)}, func() error {
		w.add(shard, record.Start, id)
		return nil
	})
	return err
}

// RunWithKey returns the run that a key started, and the fingerprint that came with it.
func (s *Store) RunWithKey(ctx context.Context, workflow, key string) (run uuid.UUID, fingerprint string, err error) {
	err = s.pool.QueryRow(ctx, "SELECT run, fingerprint FROM sluice.run_keys WHERE workflow = $1 AND key = $2",
		storable(workflow), storable(key)).Scan(uuidColumn(&run), &fingerprint)
	return run, fingerprint, notFound(err)
}

// Ask puts requests in the inbox, in one transaction, and returns their rows' ids.
func (s *Store) Ask(ctx context.Context, requests ...record.Request) ([]uuid.UUID, Wakes, error) {
	var batch pgx.Batch
	wakes := Wakes{}
	ids := queueRequests(&batch, requests, wakes)
	return ids, wakes, s.pool.SendBatch(ctx, &batch).Close()
}

func queueRequests(batch *pgx.Batch, requests []record.Request, wakes Wakes) []uuid.UUID {
	if len(requests) == 0 {
		return nil
	}
	type row = record.Request
	if slices.ContainsFunc(requests, func(r row) bool { return r.Verb == record.Revise }) {
		batch.Queue("SELECT pg_advisory_xact_lock_shared($1)", revisionLock)
	}
	ids, sources := make([]uuid.UUID, len(requests)), make([]string, len(requests))
	for i, request := range requests {
		ids[i] = uuid.New()
		if request.Verb == record.Start {
			ids[i], sources[i] = request.Run.ID, sourceOf(request.Run)
		}
		wakes.add(request.To.Shard, request.Verb, ids[i])
	}
	batch.Queue(`
		INSERT INTO sluice.inbox (id, source, shard, kind, workflow, payload)
		SELECT * FROM unnest($1::uuid[], $2::text[], $3::int[], $4::text[], $5::text[], $6::text[])`,
		uuidValues(ids), sources,
		column(requests, func(r *row) int32 { return r.To.Shard }),
		column(requests, func(r *row) string { return string(r.Verb) }),
		column(requests, func(r *row) string { return r.To.Workflow }),
		column(requests, func(r *row) string { return jsonText(r, false) }))
	return ids
}

// Unread reports whether any of the rows is still in the inbox.
func (s *Store) Unread(ctx context.Context, ids []uuid.UUID) (unread bool, err error) {
	err = s.pool.QueryRow(ctx, "SELECT EXISTS (SELECT FROM sluice.inbox WHERE id = ANY ($1))", uuidValues(ids)).Scan(&unread)
	return unread, err
}

// News is what a scheduler has to look at.
type News struct {
	Letters []Letter
	// LastEvent and Edition are read together, after the letters. So the catalog at
	// Edition is never older than any of the letters and events.
	LastEvent, Edition int64
}

const (
	selectRequests       = "SELECT id, payload FROM sluice.inbox "
	selectRequestsInTurn = `
		SELECT id, payload FROM unnest($1::int[]) AS held (shard), LATERAL (
			SELECT id, payload, row_number() OVER (ORDER BY seq) AS place
			FROM sluice.inbox i WHERE i.shard = held.shard AND too_new_for < $3 ORDER BY seq LIMIT $2
		) AS oldest ORDER BY place, shard LIMIT $2`
)

// News reads the rows with those ids that are still in the inbox or, given shards, up to
// limit of all theirs. Each shard's come oldest first, and the shards take turns, so a burst on one holds up no other.
// It passes over the rows that a scheduler has left as too new.
func (s *Store) News(ctx context.Context, ids []uuid.UUID, shards []int32, limit int) (news News, err error) {
	var batch pgx.Batch
	read := func(rows pgx.Rows) (err error) {
		news.Letters, err = pgx.CollectRows(rows, scanLetter)
		return err
	}
	if len(shards) > 0 {
		batch.Queue(selectRequestsInTurn, shards, limit, record.Format).Query(read)
	} else if len(ids) > 0 {
		batch.Queue(selectRequests+"WHERE id = ANY ($1) ORDER BY seq", uuidValues(ids)).Query(read)
	}
	batch.Queue("SELECT " + lastEvent + ", " + thisEdition).QueryRow(func(row pgx.Row) error { return row.Scan(&news.LastEvent, &news.Edition) })
	err = s.pool.SendBatch(ctx, &batch).Close()
	return news, err
}

func scanLetter(row pgx.CollectableRow) (l Letter, err error) {
	err = row.Scan(uuidColumn(&l.ID), jsonColumn{&l.Request})
	return l, err
}
