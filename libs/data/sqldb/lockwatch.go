package sqldb

import (
	"context"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// A session is first asked about after firstLockCheck, and then less and less often.
const (
	firstLockCheck = time.Second
	lockCheckPause = 10 * time.Second
)

// lockChecks has a channel for each connection's id, so that a process opens one extra connection to it at a time.
var lockChecks sync.Map

// WatchLocks tells the log whenever a session waits for a lock, until stop is called. awaited asks
// the server, over a connection of its own, and describes the lock and its holder, or returns "". It is
// never called for a target with max_connections, which has no connection to spare.
func WatchLocks(ctx context.Context, target connection.Connection, log Log, awaited func(context.Context) (string, error)) (stop func()) {
	if target.MaxConnections() > 0 {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	timer := time.AfterFunc(firstLockCheck, func() {
		defer close(done)
		waits := false
		backoff := retry.Backoff{First: firstLockCheck, Max: lockCheckPause}
		for range backoff.Tries(ctx) {
			lock, err := checkAlone(ctx, target.ID, awaited)
			switch {
			case err != nil: // such as a server with no room, which is no fault of the task's
			case lock != "":
				waits = true
				log.Waiting(lock)
			case waits:
				waits = false
				log.DoneWaiting()
			}
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		if !timer.Stop() {
			<-done
		}
	})
}

func checkAlone(ctx context.Context, id string, awaited func(context.Context) (string, error)) (string, error) {
	stored, _ := lockChecks.LoadOrStore(id, make(chan struct{}, 1))
	inProgress := stored.(chan struct{})
	select {
	case inProgress <- struct{}{}:
		defer func() { <-inProgress }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, lockCheckPause)
	defer cancel()
	return awaited(ctx)
}
