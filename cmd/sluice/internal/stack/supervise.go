package stack

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice-workflows/sluice/libs/platform/service"
)

const superviseInterval = time.Second

// supervise calls restartIfDown every second until the stack stops, and has /readyz report its error.
func (s *Stack) supervise(ctx context.Context, server string, restartIfDown func(context.Context) (restarted bool, err error)) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var failure atomic.Pointer[error]
	s.checks.Add(func(context.Context) error {
		if err := failure.Load(); err != nil {
			return *err
		}
		return nil
	})
	log := service.Logger("sluice")
	var running sync.WaitGroup
	running.Go(func() {
		for service.Tick(ctx, superviseInterval) {
			restarted, err := restartIfDown(ctx)
			if err == nil {
				failure.Store(nil)
				if restarted {
					log.Warn(server + " had failed, and has been started again")
				}
				continue
			}
			err = fmt.Errorf("%s has failed, and cannot be started again: %w", server, err)
			wasHealthy := failure.Swap(&err) == nil
			if wasHealthy && ctx.Err() == nil {
				log.Error("still trying", "error", err)
			}
		}
	})
	s.undo = append(s.undo, func() error {
		stop()
		running.Wait()
		return nil
	})
}
