package gateway

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/schedule"
	"github.com/sluice-workflows/sluice/libs/service"
	"github.com/sluice-workflows/sluice/libs/store"
)

// A Term is how long something is kept: a duration such as 90d, or forever.
type Term time.Duration

const (
	forever Term = -1
	day          = Term(24 * time.Hour)
	// leastTerm also refuses a bare 90, which would be seconds.
	leastTerm = Term(time.Hour)
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Term) UnmarshalText(text []byte) error {
	if *t = forever; string(text) == "forever" {
		return nil
	}
	duration, err := schedule.ParseDuration(string(text))
	if *t = Term(duration); err != nil || *t < leastTerm {
		return fmt.Errorf("SLUICE_KEEP_* take forever, or 1h or more, such as 90d; not %q", text)
	}
	return nil
}

func (t Term) before(now time.Time) time.Time { return now.Add(-time.Duration(t)) }

// Retention says how long what has ended is kept. A zero term is the default.
type Retention struct {
	// Runs also covers their logs and artifacts, and the versions and bundles that only they use. The default is 90 days.
	Runs Term `env:"SLUICE_KEEP_RUNS"`
	// Files is for those that tasks wrote in a run's working folder, once the run is gone. They are
	// users' results, and may be the only copy, so by default they stay for ever.
	Files Term `env:"SLUICE_KEEP_FILES"`
	// Logs has them go before their runs do.
	Logs Term `env:"SLUICE_KEEP_LOGS"`
	// Audit is 400 days by default, which leaves time to review a whole year.
	Audit Term `env:"SLUICE_KEEP_AUDIT"`
}

const (
	retentionInterval = time.Hour
	// unusedGrace outlasts any request that has read a version or stored a bundle, and not yet used it.
	unusedGrace = 24 * time.Hour
)

// retain takes turns with the other gateways at removing what is old.
func (g *gateway) retain(ctx context.Context) {
	spared := map[uuid.UUID]bool{}
	for ok := true; ok; ok = service.Sleep(ctx, retentionInterval/10) {
		mine, err := g.store.TakeRetentionTurn(ctx, retentionInterval)
		if mine {
			err = g.removeOld(ctx, time.Now(), spared)
		}
		if err != nil && ctx.Err() == nil {
			retentionFailures.Inc()
			g.log.Warn("cannot remove old data; trying again in an hour", "error", err)
		}
	}
}

// removeOld takes rows before the artifacts that they refer to, so it may be cut short anywhere.
func (g *gateway) removeOld(ctx context.Context, now time.Time, spared map[uuid.UUID]bool) (err error) {
	if audit := cmp.Or(g.Retention.Audit, 400*day); audit != forever {
		err = g.store.RemoveDeeds(ctx, audit.before(now))
	}
	if logs := g.Retention.Logs; logs > 0 {
		err = errors.Join(err, g.store.RemoveLogs(ctx, logs.before(now), true))
	}
	runs := cmp.Or(g.Retention.Runs, 90*day)
	if runs == forever {
		return err
	}
	before := runs.before(now)
	removed, runsErr := g.store.RemoveRuns(ctx, before)
	err = errors.Join(err, runsErr, g.store.RemoveLogs(ctx, before, false), g.removeArtifacts(ctx, before, now, spared),
		g.store.RemoveVersions(ctx, before, now.Add(-unusedGrace)), g.store.RemoveBundles(ctx, now.Add(-unusedGrace), g.artifacts.Remove))
	if removed > 0 {
		g.log.Info("removed old runs", "runs", removed, "ended_before", before)
	}
	return err
}

// removeArtifacts notes in spared the runs of which only working files are left, so that no later pass looks into them.
func (g *gateway) removeArtifacts(ctx context.Context, before, now time.Time, spared map[uuid.UUID]bool) error {
	firstKept := store.FirstIDAt(g.Retention.Files.before(now))
	filesExpired := func(run uuid.UUID) bool { return g.Retention.Files > 0 && bytes.Compare(run[:], firstKept[:]) < 0 }
	runs, err := g.artifacts.RunsBefore(ctx, store.FirstIDAt(before))
	runs = slices.DeleteFunc(runs, func(run uuid.UUID) bool { return spared[run] && !filesExpired(run) })
	for some := range slices.Chunk(runs, 1000) {
		absent, readErr := g.store.Absent(ctx, some)
		if readErr != nil {
			return readErr
		}
		for _, run := range absent { // one that cannot go holds up no other
			if filesExpired(run) {
				delete(spared, run)
				err = cmp.Or(g.artifacts.RemoveRun(ctx, run), err)
			} else if kept, removeErr := g.artifacts.RemoveAllButWork(ctx, run); kept && removeErr == nil {
				spared[run] = true
			} else {
				err = cmp.Or(removeErr, err)
			}
		}
	}
	return err
}
