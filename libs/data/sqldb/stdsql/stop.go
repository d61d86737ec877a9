package stdsql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/retry"
)

// stopPause is the time between requests to stop a statement. One that overtakes its statement does nothing.
const stopPause = 200 * time.Millisecond

// committing runs work that takes effect as soon as the server has done it. If ctx ends meanwhile,
// it asks the server to stop and awaits the answer, since only that tells whether the work was done.
// Without an answer the outcome is unknown.
func (s *session) committing(ctx context.Context, work func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	sending := ctx
	if s.canStop() {
		var finish func()
		sending, finish = s.stopWhenEnded(ctx)
		defer finish()
	}
	err := work(sending)
	answered := errors.As(err, new(*serverError))
	unsent := errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
	switch {
	case err == nil:
		return nil
	case !answered && !unsent && (sending.Err() != nil || fault.IsOutage(err)):
		return fault.OutcomeUnknown(fmt.Errorf("the server did not confirm the write: %w", err))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

func (s *session) canStop() bool { return s.interrupt != nil || s.engine.KillStatement != "" }

// stopWhenEnded returns a context that outlasts ctx for as long as the server is given to stop. The caller must call finish.
func (s *session) stopWhenEnded(ctx context.Context) (_ context.Context, finish func()) {
	sending, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		defer close(done)
		defer hangUp()
		s.stopping.Store(true)
		asking, cancel := context.WithTimeout(sending, patience)
		defer cancel()
		for asking.Err() == nil {
			s.askToStop(asking)
			retry.Sleep(asking, stopPause)
		}
	})
	return sending, func() {
		hangUp()
		if !disarm() {
			<-done
			s.stopping.Store(false)
		}
	}
}

func (s *session) askToStop(ctx context.Context) {
	if s.interrupt != nil {
		s.interrupt()
		return
	}
	_, _ = s.db.ExecContext(ctx, fill(s.engine.KillStatement, s.id)) // the statement's own answer tells whether it worked
}
