package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"
)

// AuditLog records who did what.
type AuditLog struct{ pool *pgxpool.Pool }

// An AuditEntry is a line of the audit log: something that someone did, or was refused.
type AuditEntry struct {
	// ID and At are set by storing it.
	ID                                     int64
	At                                     time.Time
	Actor, Address, Action, Target, Detail string
	Refused                                bool
	// Starts, if set, has the entry stored only if its transaction submits that run.
	Starts uuid.UUID `db:"-"`
}

// Add stores an entry.
func (s *AuditLog) Add(ctx context.Context, entry AuditEntry) error {
	var batch pgx.Batch
	queueAudit(&batch, []AuditEntry{entry})
	return s.pool.SendBatch(ctx, &batch).Close()
}

var insertAudit = `
	INSERT INTO sluice.audit (actor, address, action, target, detail, refused)
	SELECT actor, address, action, left(target, 300), left(detail, 1000), refused
	FROM (` + rowsOf("text text text text text bool uuid") + `) AS d (actor, address, action, target, detail, refused, run)
	WHERE run IS NULL OR (SELECT true FROM sluice.inbox WHERE id = run)`

func queueAudit(batch *pgx.Batch, entries []AuditEntry) {
	if len(entries) == 0 {
		return
	}
	text := func(get func(*AuditEntry) string) any {
		return column(entries, func(d *AuditEntry) string { return storable(get(d)) })
	}
	batch.Queue(insertAudit,
		text(func(d *AuditEntry) string { return d.Actor }), text(func(d *AuditEntry) string { return d.Address }),
		text(func(d *AuditEntry) string { return d.Action }), text(func(d *AuditEntry) string { return d.Target }),
		text(func(d *AuditEntry) string { return d.Detail }), column(entries, func(d *AuditEntry) bool { return d.Refused }),
		column(entries, func(d *AuditEntry) pgtype.UUID { return pgtype.UUID{Bytes: d.Starts, Valid: d.Starts != uuid.Nil} }))
}

// An AuditFilter chooses entries. Fields that are zero choose all.
type AuditFilter struct {
	Actor, Target string
	Before        int64
	Limit         int
}

// List lists entries, newest first.
func (s *AuditLog) List(ctx context.Context, f AuditFilter) ([]AuditEntry, error) {
	where := "id < @before"
	if f.Actor != "" {
		where += " AND actor = @actor"
	}
	if f.Target != "" {
		where += " AND target = @target"
	}
	return collect(ctx, s.pool, pgx.RowToStructByPos[AuditEntry],
		"SELECT id, at, actor, address, action, target, detail, refused FROM sluice.audit WHERE "+where+" ORDER BY id DESC LIMIT @limit",
		pgx.NamedArgs{"before": cmp.Or(f.Before, math.MaxInt64), "actor": storable(f.Actor), "target": storable(f.Target), "limit": f.Limit})
}
