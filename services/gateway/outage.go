package gateway

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/store"
)

const outageLogInterval = 30 * time.Second

// An outage counts the requests that fail for want of the database, which would flood the log with a line each.
type outage struct {
	mu     sync.Mutex
	logged time.Time
	failed int
}

// logFailure logs why a request failed, unless its caller has hung up.
func (o *outage) logFailure(ctx context.Context, log *slog.Logger, route string, err error) {
	if ctx.Err() != nil {
		return
	} else if !store.Unavailable(err) {
		log.ErrorContext(ctx, "a request failed", "route", route, "error", err)
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failed++
	if time.Since(o.logged) >= outageLogInterval {
		log.ErrorContext(ctx, "requests fail, since the database cannot be reached", "since_last_line", o.failed, "error", err)
		o.logged = time.Now()
		o.failed = 0
	}
}
