package scheduler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// An iteration may take firstIterationLimit. Each that runs out of time doubles the limit, up to maxIterationLimit, so
	// that work which is only long gets done. The limit is reset when none has run out for limitMemory.
	firstIterationLimit = 10 * time.Second
	maxIterationLimit   = 160 * time.Second
	limitMemory         = 10 * time.Minute
	// failureMemory is how long a failed iteration keeps the scheduler from being ready.
	failureMemory = 3 * time.Second
)

// A watchdog tells the rest of the scheduler whether the loop makes progress. It is safe for concurrent use.
type watchdog struct {
	mu sync.Mutex
	// began is when the current iteration began. It is zero between iterations.
	began              time.Time
	limit              time.Duration
	timedOut, failedAt time.Time
	failure            error
	// needsReconnect is set by an iteration that ran out of time, until takeReconnect.
	needsReconnect bool
}

// beginIteration returns how long the iteration may take.
func (w *watchdog) beginIteration(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now.Sub(w.timedOut) > limitMemory {
		w.limit = firstIterationLimit
	}
	w.began = now
	return w.limit
}

// endIteration takes the error of an iteration that failed for a fault of the database's.
func (w *watchdog) endIteration(now time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failure = err
		w.failedAt = now
	}
	if err != nil && now.Sub(w.began) >= w.limit {
		w.limit = min(2*w.limit, maxIterationLimit)
		w.timedOut = now
		w.needsReconnect = true
	}
	w.began = time.Time{}
}

// stuck is an error once an iteration has used half its time. The lease is then left to lapse, so that another scheduler takes over.
func (w *watchdog) stuck(now time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.IsZero() || now.Sub(w.began) < w.limit/2 {
		return nil
	}
	return fmt.Errorf("the scheduler's loop has made no progress for %s", now.Sub(w.began).Round(time.Second))
}

// takeReconnect reports, once, that an iteration has run out of time. Where one connection went silent, others may have.
func (w *watchdog) takeReconnect() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	suspects := w.needsReconnect
	w.needsReconnect = false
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
