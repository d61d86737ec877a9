package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A Deed is a line of the audit log: something that someone did, or was refused.
type Deed struct {
	// ID and At are set by storing it.
	ID                                     int64
	At                                     time.Time
	Actor, Address, Action, Target, Detail string
	Refused                                bool
	// Starts, if set, has the deed stored only if its transaction submits that run.
	Starts uuid.UUID `db:"-"`
}

// Audit stores a deed.
func (s *Store) Audit(ctx context.Context, deed Deed) error {
	var batch pgx.Batch
	queueDeeds(&batch, []Deed{deed})
	return s.pool.SendBatch(ctx, &batch).Close()
}

var insertDeeds = `
	INSERT INTO sluice.audit (actor, address, action, target, detail, refused)
	SELECT actor, address, action, left(target, 300), left(detail, 1000), refused
	FROM (` + rowsOf("text text text text text bool uuid") + `) AS d (actor, address, action, target, detail, refused, run)
	WHERE run IS NULL OR (SELECT true FROM sluice.inbox WHERE id = run)`

func queueDeeds(batch *pgx.Batch, deeds []Deed) {
	if len(deeds) == 0 {
		return
	}
	text := func(get func(*Deed) string) any {
		return column(deeds, func(d *Deed) string { return storable(get(d)) })
	}
	batch.Queue(insertDeeds,
		text(func(d *Deed) string { return d.Actor }), text(func(d *Deed) string { return d.Address }),
		text(func(d *Deed) string { return d.Action }), text(func(d *Deed) string { return d.Target }),
		text(func(d *Deed) string { return d.Detail }), column(deeds, func(d *Deed) bool { return d.Refused }),
		column(deeds, func(d *Deed) pgtype.UUID { return pgtype.UUID{Bytes: d.Starts, Valid: d.Starts != uuid.Nil} }))
}

// A DeedFilter chooses deeds. Fields that are zero choose all.
type DeedFilter struct {
	Actor, Target string
	Before        int64
	Limit         int
}

// Deeds lists deeds, newest first.
func (s *Store) Deeds(ctx context.Context, f DeedFilter) ([]Deed, error) {
	where := "id < @before"
	if f.Actor != "" {
		where += " AND actor = @actor"
	}
	if f.Target != "" {
		where += " AND target = @target"
	}
	return collect(ctx, s, pgx.RowToStructByPos[Deed],
		"SELECT id, at, actor, address, action, target, detail, refused FROM sluice.audit WHERE "+where+" ORDER BY id DESC LIMIT @limit",
		pgx.NamedArgs{"before": cmp.Or(f.Before, math.MaxInt64), "actor": storable(f.Actor), "target": storable(f.Target), "limit": f.Limit})
}
