package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// A turn may take firstTurnLimit. Each that runs out of time doubles the limit, up to lastTurnLimit, so
	// that work which is only long gets done. The limit is reset when none has run out for limitMemory.
	firstTurnLimit = 10 * time.Second
	lastTurnLimit  = 160 * time.Second
	limitMemory    = 10 * time.Minute
	// failureMemory is how long a failed turn keeps the scheduler from being ready.
	failureMemory = 3 * time.Second
)

// A watchdog tells the rest of the scheduler whether the loop makes progress. It is safe for concurrent use.
type watchdog struct {
	mu sync.Mutex
	// began is when the turn under way did. It is zero between turns.
	began              time.Time
	limit              time.Duration
	timedOut, failedAt time.Time
	failure            error
	// suspectsConnections is set by a turn that ran out of time, until takeSuspicion.
	suspectsConnections bool
}

// beginTurn returns how long the turn may take.
func (w *watchdog) beginTurn(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Sub(w.timedOut) > limitMemory {
		w.limit = firstTurnLimit
	}
	w.began = now
	return w.limit
}

// endTurn takes the error of a turn that failed for a fault of the database's.
func (w *watchdog) endTurn(now time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failure = err
		w.failedAt = now
	}
	if err != nil && now.Sub(w.began) >= w.limit {
		w.limit = min(2*w.limit, lastTurnLimit)
		w.timedOut = now
		w.suspectsConnections = true
	}
	w.began = time.Time{}
}

// stuck is an error once a turn has used half its time. The lease is then left to lapse, so that another scheduler takes over.
func (w *watchdog) stuck(now time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.IsZero() || now.Sub(w.began) < w.limit/2 {
		return nil
	}
	return fmt.Errorf("the scheduler's loop has made no progress for %s", now.Sub(w.began).Round(time.Second))
}

// takeSuspicion reports, once, that a turn has run out of time. Where one connection went silent, others may have.
func (w *watchdog) takeSuspicion() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	suspects := w.suspectsConnections
	w.suspectsConnections = false
	return suspects
}

// Check implements service.Check.
func (w *watchdog) Check(context.Context) error {
	if err := w.stuck(time.Now()); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil && time.Since(w.failedAt) < failureMemory {
		return errors.New("the scheduler cannot write to Postgres; its log has the cause")
	}
	return nil
}
