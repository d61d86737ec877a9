package scheduler

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const (
	// leaseTerm is how long a dead scheduler's shards stand still. Only fences keep the
	// state right, so a lease that lapses by mistake costs no more than a reload.
	leaseTerm     = 3 * time.Second
	renewInterval = time.Second
	// stalledAfter is how long a transaction that holds others up may wait for the rest of its statements.
	stalledAfter = 2 * time.Second
	// The broker is asked for an echo every echoInterval. With none for deafAfter, the scheduler
	// blames no worker for its silence, and with none for leaseTerm it leaves its shards to others.
	echoInterval = 500 * time.Millisecond
	deafAfter    = 1500 * time.Millisecond
	// abandonedAfter is how long a `sluice run` may be silent before its run is cancelled.
	abandonedAfter = 30 * time.Second
)

func newLease(private int32) store.Lease {
	return store.Lease{Owner: service.NewInstanceID(), Private: private, Term: leaseTerm, Format: record.Format}
}

func (s *scheduler) renew(ctx context.Context) error {
	// Nobody could take over a private shard.
	if err := s.watchdog.stuck(s.now()); err != nil && s.lease.Private == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTerm)
	defer cancel()
	lease := s.lease
	lease.BrokerUnreachable = s.sinceEcho(s.now()) > leaseTerm
	share, err := s.store.Renew(ctx, lease)
	if err == nil && s.share.Swap(int32(share)) != int32(share) {
		s.hint(func(t *turn) { t.more = true })
	}
	return err
}

// checkHearing notices a broker that has gone silent long before the connection does.
func (s *scheduler) checkHearing(ctx context.Context) {
	if s.broker.echo(ctx) == nil {
		s.lastEcho.Store(new(s.now()))
	}
}

func (s *scheduler) sinceEcho(now time.Time) time.Duration { return now.Sub(*s.lastEcho.Load()) }

// keepLease runs beside the loop, so that a turn of a few seconds does not cost the scheduler its shards.
func (s *scheduler) keepLease(ctx context.Context, db *store.Store) {
	for service.Tick(ctx, renewInterval) {
		start := time.Now()
		_ = retry.UntilSuccess(ctx, s.log, "renew the lease", func() error {
			if s.watchdog.takeSuspicion() {
				db.Reconnect()
			}
			return s.renew(ctx)
		})
		s.renewed.Store(new(time.Now()))
		if time.Since(start) > leaseTerm {
			s.lastLapse.Store(new(time.Now()))
		}
		bounded, cancel := context.WithTimeout(ctx, renewInterval)
		if ended, _ := db.Leases.EndStalled(bounded, stalledAfter); ended > 0 {
			s.log.Warn("ended database sessions that had gone silent while they held locks", "sessions", ended)
		}
		cancel()
	}
}

// keepHouse is apart from keepLease, since it may wait for locks or have much to delete.
func (s *scheduler) keepHouse(ctx context.Context, db *store.Store) {
	for {
		bounded, cancel := context.WithTimeout(ctx, time.Minute)
		// After an outage, the others could not renew their leases either.
		if time.Since(*s.renewed.Load()) < leaseTerm && time.Since(*s.lastLapse.Load()) > abandonedAfter {
			_ = db.Leases.CancelOrphans(bounded, abandonedAfter)
		}
		_ = db.Scheduling.RemoveExpired(bounded) // what is left goes the next time
		cancel()
		if !retry.Sleep(ctx, abandonedAfter/2) {
			return
		}
	}
}

func (s *scheduler) resign(ctx context.Context, db *store.Store) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTerm)
	defer cancel()
	err := db.Leases.Resign(ctx, s.lease)
	if err == nil && s.lease.Private != 0 {
		err = db.Leases.CancelOrphans(ctx, abandonedAfter)
	}
	if err != nil {
		s.log.Warn("could not hand back the lease, which will lapse", "error", err)
	}
}
