package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// ErrStaleCheck refuses a check of a file trigger that began before another's commit, or before the workflow changed.
var ErrStaleCheck = errors.New("the trigger has changed since the check began")

// SeenFiles returns a page of a workflow's ledger, for one place, in the order of the paths.
func (s *FileTriggers) SeenFiles(ctx context.Context, workflow, place string, after []byte, limit int) ([]record.SeenFile, error) {
	return collect(ctx, s.indexed, pgx.RowToStructByPos[record.SeenFile],
		"SELECT path, version FROM sluice.seen_files WHERE workflow = $1 AND place = $2 AND path > coalesce($3, ''::bytea) ORDER BY path LIMIT $4",
		storable(workflow), storable(place), after, limit)
}

// A FileCommit is a part of what one check of a trigger found.
type FileCommit struct {
	// Trigger has the Edition and the Revision that the check rests on.
	Trigger FileTrigger
	Place   string
	// Seen is entered in the ledger, and the paths of Gone are taken out.
	Seen []record.SeenFile
	Gone [][]byte
	// Outcome comes with the check's last part.
	Outcome *record.CheckOutcome
	// Intake has what the files of Seen have led to, and any alerts.
	Intake
}

// Commit stores files and their runs in one transaction and one round trip, and adds one to the trigger's revision.
// After any other error than ErrStaleCheck, it is unknown whether it did.
func (s *FileTriggers) Commit(ctx context.Context, c *FileCommit) (Wakes, error) {
	id := uuidValue(c.Trigger.ID)
	var batch pgx.Batch
	// The lock makes a deployment wait, so that the triggers of the next version find these files in the ledger.
	batch.Queue("SELECT sluice.fenced_off() WHERE NOT EXISTS (SELECT FROM sluice.workflows WHERE id = $1 AND edition = $2 FOR SHARE)",
		c.Trigger.Workflow, c.Trigger.Edition)
	batch.Queue(`
		WITH advanced AS (UPDATE sluice.file_triggers SET revision = revision + 1 WHERE id = $1 AND revision = $2 RETURNING id)
		SELECT sluice.fenced_off() WHERE NOT EXISTS (SELECT FROM advanced)`, id, c.Trigger.Revision)
	if len(c.Seen) > 0 {
		batch.Queue(`
			INSERT INTO sluice.seen_files SELECT $1, $2, unnest($3::bytea[]), unnest($4::text[])
			ON CONFLICT (workflow, place, path) DO UPDATE SET version = excluded.version`,
			c.Trigger.Workflow, storable(c.Place),
			column(c.Seen, func(f *record.SeenFile) []byte { return f.Path }),
			column(c.Seen, func(f *record.SeenFile) string { return storable(f.Version) }))
	}
	if len(c.Gone) > 0 {
		// A plan that matched only the first two columns of the key would read the workflow's whole ledger.
		batch.Queue(`
			DELETE FROM sluice.seen_files WHERE ctid = ANY (ARRAY(
				SELECT (SELECT ctid FROM sluice.seen_files WHERE workflow = $1 AND place = $2 AND path = gone) FROM unnest($3::bytea[]) AS gone))`,
			c.Trigger.Workflow, storable(c.Place), c.Gone)
	}
	if c.Outcome != nil {
		batch.Queue(`
			UPDATE sluice.file_triggers SET checked_at = now(), error = $2, files = $3, waiting = $4,
				listed_at = CASE WHEN $2 = '' THEN now() ELSE listed_at END,
				failures = CASE WHEN $2 = '' THEN 0 ELSE failures + 1 END,
				failing_since = CASE WHEN $2 <> '' THEN coalesce(failing_since, now()) END
			WHERE id = $1`, id, storable(c.Outcome.Error), c.Outcome.Found, c.Outcome.Waiting)
	}
	wakes := queueIntake(&batch, &c.Intake)
	err := s.indexed.send(ctx, &batch)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == fencedCode {
		return nil, ErrStaleCheck
	}
	return wakes, err
}
