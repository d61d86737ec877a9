package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// FileTriggers keeps the state of `on: files`: who checks each trigger, how that goes, and the ledger of files seen.
type FileTriggers struct {
	pool    *pgxpool.Pool
	indexed indexedPool
}

// A FileTrigger is the state of one that is deployed.
type FileTrigger struct {
	ID                uuid.UUID
	Workflow, Version string
	// Position is its index among the version's FileTriggers.
	Position int
	Files    workflow.WatchedFiles
	Queue    string
	Paused   bool
	// Edition changes when the workflow is deployed, paused or resumed, and Revision with each commit of a check.
	Edition, Revision int64
	// CreatedAt is when it was first deployed. ListedAt is zero until a check has listed all of it.
	CreatedAt, CheckedAt, ListedAt time.Time
	// Failures counts the checks in a row that have failed, from FailingSince. Error is the last one's.
	Failures     int
	FailingSince time.Time
	Error        string
	// Found counts the files at the last check, and Waiting those of them that were not yet stable.
	Found, Waiting int
}

// deployedFileTriggers joins the triggers, as t, with their workflows, as w.
const deployedFileTriggers = " sluice.file_triggers t JOIN sluice.workflows w ON w.id = t.workflow AND w.version = t.version AND NOT w.removed "

const selectFileTriggers = `
	SELECT t.id, workflow, t.version, position, connection, path, queue, paused, edition, t.revision,
		created_at, checked_at, listed_at, failures, failing_since, error, files, waiting
	FROM` + deployedFileTriggers

func scanFileTrigger(row pgx.CollectableRow) (t FileTrigger, err error) {
	err = row.Scan(uuidColumn(&t.ID), &t.Workflow, &t.Version, &t.Position, &t.Files.Connection, &t.Files.Path, &t.Queue, &t.Paused, &t.Edition, &t.Revision,
		&t.CreatedAt, timeColumn(&t.CheckedAt), timeColumn(&t.ListedAt), &t.Failures, timeColumn(&t.FailingSince), &t.Error, &t.Found, &t.Waiting)
	return t, err
}

// queueFileTriggers puts a version's triggers in service. One that the workflow has had before goes on where it left off.
func queueFileTriggers(batch *pgx.Batch, w *workflow.Workflow, version string) {
	for position, trigger := range w.FileTriggers() {
		id := uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%q %q %q", w.ID, trigger.Connection, trigger.Path))
		batch.Queue(`
			INSERT INTO sluice.file_triggers (id, workflow, version, position, connection, path, queue) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (id) DO UPDATE SET version = $3, position = $4, queue = $7, unused_since = NULL`,
			uuidValue(id), w.ID, version, position, storable(trigger.Connection), storable(trigger.Path), trigger.Queue)
	}
}

// Trigger returns one, or ErrNotFound if it is not deployed.
func (s *FileTriggers) Trigger(ctx context.Context, id uuid.UUID) (FileTrigger, error) {
	return one(ctx, s.indexed, scanFileTrigger, selectFileTriggers+"WHERE t.id = $1", uuidValue(id))
}

// Of lists the deployed triggers of some workflows, each one's in order.
func (s *FileTriggers) Of(ctx context.Context, workflows []string) ([]FileTrigger, error) {
	return collect(ctx, s.indexed, scanFileTrigger, selectFileTriggers+"WHERE workflow = ANY ($1) ORDER BY position", storables(workflows))
}

// Active lists the triggers of all workflows that are not paused.
func (s *FileTriggers) Active(ctx context.Context) ([]FileTrigger, error) {
	return collect(ctx, s.pool, scanFileTrigger, selectFileTriggers+"WHERE NOT paused")
}

// EverListed returns the patterns that have been listed for a workflow, by its triggers of today or of earlier versions.
func (s *FileTriggers) EverListed(ctx context.Context, workflowID string) ([]workflow.WatchedFiles, error) {
	return collect(ctx, s.indexed, pgx.RowToStructByPos[workflow.WatchedFiles],
		"SELECT connection, path FROM sluice.file_triggers WHERE workflow = $1 AND listed_at IS NOT NULL", workflowID)
}

// An Assignment is a trigger that a watcher is to check.
type Assignment struct {
	ID      uuid.UUID
	Edition int64
}

// AllQueues, among a watcher's queues, has it serve every one.
const AllQueues = "*"

// Heartbeat keeps a watcher alive for a term, and returns its share of the triggers. Each goes to the watcher with
// the lowest hash of the two ids, so few move when one comes or goes. It writes nothing while no trigger is deployed.
func (s *FileTriggers) Heartbeat(ctx context.Context, watcher string, queues []string, term time.Duration) (share []Assignment, err error) {
	var batch pgx.Batch
	batch.Queue(`
		INSERT INTO sluice.file_watchers SELECT $1, $2, now() + $3::interval WHERE EXISTS (SELECT FROM`+deployedFileTriggers+`)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`, storable(watcher), storables(queues), term)
	batch.Queue(`
		SELECT t.id, edition FROM`+deployedFileTriggers+`WHERE NOT paused AND $1 = (
			SELECT p.id FROM sluice.file_watchers p WHERE expires_at > now() AND queues && ARRAY[t.queue, $2]
			ORDER BY md5(p.id || t.id) LIMIT 1)`, storable(watcher), AllQueues,
	).Query(func(rows pgx.Rows) (err error) {
		share, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (a Assignment, err error) {
			err = row.Scan(uuidColumn(&a.ID), &a.Edition)
			return a, err
		})
		return err
	})
	err = s.pool.SendBatch(ctx, &batch).Close()
	return share, err
}

// ServedQueues lists those of the watchers that are alive.
func (s *FileTriggers) ServedQueues(ctx context.Context) ([]string, error) {
	return collect(ctx, s.pool, pgx.RowTo[string], "SELECT DISTINCT unnest(queues) FROM sluice.file_watchers WHERE expires_at > now()")
}
