package stdsql

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// watch starts what goes on beside a session's statements, and returns what stops it.
func (s *session) watch(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var heartbeat sync.WaitGroup
	if s.engine.Heartbeat > 0 {
		heartbeat.Go(func() { s.beat(ctx, s.engine.Heartbeat) })
	}
	stopLocks := func() {}
	if s.engine.Blockers != nil {
		stopLocks = sqldb.WatchLocks(ctx, s.target, s.log, s.awaitedLock)
	}
	return func() {
		cancel()
		stopLocks()
		heartbeat.Wait()
	}
}

// beat shows the server that the session's executor is alive, whenever no statement does.
func (s *session) beat(ctx context.Context, interval time.Duration) {
	for retry.Sleep(ctx, interval) {
		if s.inUse.TryLock() {
			_ = s.conn.PingContext(ctx) // if it fails, so does the next statement
			s.inUse.Unlock()
		}
	}
}

func (s *session) awaitedLock(ctx context.Context) (lock string, _ error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	for _, query := range s.engine.Blockers {
		// One that finds nothing, or that the account may not run, leaves it to the next.
		if conn.QueryRowContext(ctx, fill(query, s.id)).Scan(&lock) == nil {
			return lock, nil
		}
	}
	return "", ctx.Err()
}
