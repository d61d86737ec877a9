package stdsql

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
)

// whileBusy repeats a call that met a lock, which the driver has by then waited on for a moment.
// It does not within the author's own transaction, where two could wait for each other.
func (c *Conn) whileBusy(ctx context.Context, call func() error) error {
	const quietTries = 10
	err := call()
	for tries := 1; c.mayRepeat(ctx, err); tries++ {
		if tries == quietTries {
			c.log.Waiting(fmt.Sprintf("the database of connection %q, which another task or program has locked", c.target.ID))
		}
		err = call()
		if err == nil && tries >= quietTries {
			c.log.DoneWaiting()
		}
	}
	return c.Explain(ctx, err)
}

func (c *Conn) mayRepeat(ctx context.Context, err error) bool {
	checker, ok := c.server.(BusyChecker)
	if err == nil || !ok || !checker.IsBusy(err) {
		return false
	}
	isInAuthorsTransaction := c.transaction.open && !c.transaction.managed
	return ctx.Err() == nil && !c.stopping.Load() && !isInAuthorsTransaction
}

func (c *Conn) exec(ctx context.Context, sql string, args ...any) (count int64, _ error) {
	c.inUse.Lock()
	defer c.inUse.Unlock()
	err := c.whileBusy(ctx, func() error {
		result, err := c.conn.ExecContext(ctx, sql, args...)
		if err != nil {
			return err
		}
		count, err = result.RowsAffected()
		return err
	})
	return count, err
}

// Exclusively has work use the driver's connection, with no Ping between its statements.
func (c *Conn) Exclusively(ctx context.Context, work func(*sql.Conn) error) error {
	c.inUse.Lock()
	defer c.inUse.Unlock()
	return c.Explain(ctx, work(c.conn))
}

// query gives the first result of some SQL to read.
func (c *Conn) query(ctx context.Context, query string, read func(*result) error) error {
	c.inUse.Lock()
	defer c.inUse.Unlock()
	return c.readResult(ctx, func() (*sql.Rows, error) { return c.conn.QueryContext(ctx, query) }, read)
}

// queryExactly is query for values of which every digit counts.
func (c *Conn) queryExactly(ctx context.Context, query string, read func(*result) error) error {
	preparer, ok := c.server.(Preparer)
	if !ok {
		return c.query(ctx, query, read)
	}
	c.inUse.Lock()
	defer c.inUse.Unlock()
	statement, err := c.conn.PrepareContext(ctx, query)
	if preparer.CannotPrepare(err) {
		return c.readResult(ctx, func() (*sql.Rows, error) { return c.conn.QueryContext(ctx, query) }, read)
	}
	if err != nil {
		return c.Explain(ctx, err)
	}
	defer statement.Close()
	return c.readResult(ctx, func() (*sql.Rows, error) { return statement.QueryContext(ctx) }, read)
}

func (c *Conn) readResult(ctx context.Context, start func() (*sql.Rows, error), read func(*result) error) error {
	var cursor *sql.Rows
	err := c.whileBusy(ctx, func() (err error) {
		cursor, err = start()
		return err
	})
	if err != nil {
		return err
	}
	defer cursor.Close()
	defer c.interruptWhenEnded(ctx)()
	r, err := newResult(c.server, cursor, func(err error) error { return c.Explain(ctx, err) })
	if err != nil {
		return err
	}
	if err := read(r); err != nil {
		return err
	}
	for cursor.NextResultSet() { // a later statement of a batch may yet fail
		for cursor.Next() {
			continue
		}
	}
	return cmp.Or(r.Err(), c.Explain(ctx, cursor.Close()))
}
