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

const (
	// StopTimeout bounds the wait for a server to stop, and for housekeeping, after the task's context has ended.
	StopTimeout = 5 * time.Second
	// stopPause is the time between requests to stop a statement. One that overtakes its statement does nothing.
	stopPause = 200 * time.Millisecond
)

// A Stopper is a [Server] that can be asked to stop a statement, and will then answer it.
// Its method is called from another goroutine.
type Stopper interface{ StopStatement(ctx context.Context) }

// An Interrupter is a [Server] whose driver cannot stop the reading of rows. Its method is called from another goroutine.
type Interrupter interface{ Interrupt() }

// Committing runs work that takes effect as soon as the server has done it. If ctx ends meanwhile,
// it asks the server to stop and awaits the answer, since only that tells whether the work was done.
// Without an answer the outcome is unknown.
func (c *Conn) Committing(ctx context.Context, work func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	sending := ctx
	if stopper, ok := c.server.(Stopper); ok {
		var finish func()
		sending, finish = c.stopWhenEnded(ctx, stopper)
		defer finish()
	}
	err := work(sending)
	answered := errors.As(err, new(*ServerError))
	unsent := errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
	cutOff := sending.Err() != nil || fault.IsOutage(err)
	switch {
	case err == nil:
		return nil
	case cutOff && !answered && !unsent:
		return fault.OutcomeUnknown(fmt.Errorf("the server did not confirm the write: %w", err))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return err
	}
}

// stopWhenEnded returns a context that outlasts ctx for as long as the server is given to stop. The caller must call finish.
func (c *Conn) stopWhenEnded(ctx context.Context, stopper Stopper) (_ context.Context, finish func()) {
	sending, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	disarm := whenEnded(ctx, func() {
		defer hangUp()
		c.stopping.Store(true)
		asking, cancel := context.WithTimeout(sending, StopTimeout)
		defer cancel()
		for asking.Err() == nil {
			stopper.StopStatement(asking)
			retry.Sleep(asking, stopPause)
		}
	})
	return sending, func() {
		hangUp()
		disarm()
		c.stopping.Store(false)
	}
}

func (c *Conn) interruptWhenEnded(ctx context.Context) (disarm func()) {
	interrupter, ok := c.server.(Interrupter)
	if !ok {
		return func() {}
	}
	return whenEnded(ctx, interrupter.Interrupt)
}

// whenEnded calls act once ctx ends. disarm waits for that call, so that it cannot reach a later statement or a closed connection.
func whenEnded(ctx context.Context, act func()) (disarm func()) {
	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(done)
		act()
	})
	return func() {
		prevented := stop()
		if !prevented {
			<-done
		}
	}
}
