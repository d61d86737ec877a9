// Package retry is the one loop that tries again, with pauses that grow.
package retry

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"time"
)

// A Backoff says how long the pauses between tries are.
type Backoff struct {
	// First is the pause after the first try, and Max the longest.
	First, Max time.Duration
	// Factor multiplies the pause after each try. The default is 2.
	Factor int
	// Jitter shortens each pause by up to half, by chance, so that callers who failed together do not try together.
	Jitter bool
}

// A Try is one pass through the loop.
type Try struct {
	// Number counts from 1.
	Number int
	// Pause comes before the next try. The loop's body may change it, as for a server's Retry-After.
	Pause time.Duration
}

// Tries yields at once, even if ctx has ended, and then after each pause until ctx ends.
// The body leaves the loop when it has succeeded, or gives up:
//
//	for range backoff.Tries(ctx) {
//		err = connect()
//		if !isTransient(err) {
//			break
//		}
//	}
//	return err
func (b Backoff) Tries(ctx context.Context) iter.Seq[*Try] {
	return func(yield func(*Try) bool) {
		pause := b.First
		for number := 1; ; number++ {
			try := Try{Number: number, Pause: pause}
			if b.Jitter {
				try.Pause -= rand.N(pause/2 + 1)
			}
			if !yield(&try) {
				return
			}
			if !Sleep(ctx, try.Pause) {
				return
			}
			pause = min(pause*time.Duration(cmp.Or(b.Factor, 2)), b.Max)
		}
	}
}

// UntilSuccess calls do until it succeeds or ctx ends, with pauses of up to a second.
// A failure that has lasted about that long is logged once, as "cannot WHAT".
func UntilSuccess(ctx context.Context, log *slog.Logger, what string, do func() error) (err error) {
	backoff := Backoff{First: 10 * time.Millisecond, Max: time.Second}
	logged := false
	for try := range backoff.Tries(ctx) {
		err = do()
		if err == nil {
			return nil
		}
		if try.Pause == backoff.Max && !logged && ctx.Err() == nil {
			logged = true
			log.Warn("cannot "+what+"; still trying", "error", err)
		}
	}
	return fmt.Errorf("%s: %w (%w)", what, err, ctx.Err())
}

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
