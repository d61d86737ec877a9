package pgcluster

import (
	"context"

	"github.com/gofrs/flock"
)

// RestartIfDown starts the server again if it has ended, as after a kill or on a full disk, and reports whether it did.
// It costs little while the server runs. Do not call it from two goroutines at once, or beside Close.
func (c *Cluster) RestartIfDown(ctx context.Context) (restarted bool, err error) {
	alive, err := c.hasProcesses()
	if err != nil || alive {
		return false, err
	}
	gate := flock.New(c.path(gateLockFile))
	if _, err := gate.TryLockContext(ctx, pollInterval); err != nil {
		return false, err
	}
	defer gate.Close()
	c.started.abort() // reaps it
	c.started = nil
	return true, c.ensureServing(ctx)
}
