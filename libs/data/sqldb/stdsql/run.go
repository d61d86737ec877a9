package stdsql

import (
	"context"
	"errors"
	"fmt"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// allRows is the limit on the rows of a result that has none.
const allRows = -1

// Run implements [sqldb.Runner].
func (c *Conn) Run(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink) (int64, error) {
	state := &c.transaction
	if state.managed {
		if err := c.Begin(ctx); err != nil {
			return 0, err
		}
		if statement.Begins {
			return 0, nil // the task has begun one for it
		}
	}
	count, err := c.RunAsItIs(ctx, statement, sink)
	mayHaveBegun := !state.managed && !state.open && (statement.Defines || statement.Verb == "SET")
	switch {
	case err != nil:
	case statement.ControlsTransaction():
		state.open = statement.Begins
	case mayHaveBegun:
		state.open, err = c.transactions.IsOpen(ctx, c)
	}
	return count, err
}

// RunAsItIs runs a statement of the author's, which may commit by itself. It leaves transactions to the caller.
func (c *Conn) RunAsItIs(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink) (count int64, err error) {
	defer func() { c.ranAuthorSQL = true }()
	_, canStop := c.server.(Stopper)
	commits := !c.transaction.open || statement.Ends || c.server.CommitsOn(statement)
	// A query writes only through a function, which is not worth a doubt that nothing can lift.
	isHarmless := statement.IsQuery() && !canStop
	if !commits || isHarmless || statement.Parts != nil {
		return c.run(ctx, statement, sink, allRows)
	}
	err = c.Committing(ctx, func(ctx context.Context) error {
		count, err = c.run(ctx, statement, sink, allRows)
		return err
	})
	maySleep := statement.IsQuery() || statement.Verb == "DO"
	if err == nil && ctx.Err() != nil && maySleep {
		return 0, context.Cause(ctx) // some functions, such as SLEEP, take being stopped for their end
	}
	return count, err
}

// FirstRow implements [sqldb.Runner].
func (c *Conn) FirstRow(ctx context.Context, query *sqltext.Statement, sink sqldb.RowSink) (bool, error) {
	count, err := c.run(ctx, query, sink, 1)
	return count > 0, err
}

// FirstRowLimited is FirstRow between two statements, which set and lift a limit on what a query gives.
func (c *Conn) FirstRowLimited(ctx context.Context, limit, lift string, query *sqltext.Statement, sink sqldb.RowSink) (bool, error) {
	if err := c.Send(ctx, limit); err != nil {
		return false, err
	}
	found, err := c.FirstRow(ctx, query, sink)
	if err != nil {
		return false, err
	}
	return found, c.Send(ctx, lift)
}

// run runs a statement, and reads at most limit rows of its result.
func (c *Conn) run(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink, limit int64) (count int64, err error) {
	drain := func(r *result) error {
		count = r.drain(sink, limit)
		return nil
	}
	err = c.Observe(ctx, statement, func() error {
		switch {
		case statement.Parts != nil:
			count, err = c.execAll(ctx, statement.Parts)
		case statement.Changes:
			count, err = c.exec(ctx, statement.SQL)
		case statement.IsQuery():
			err = c.queryExactly(ctx, statement.SQL, drain)
		default:
			err = c.query(ctx, statement.SQL, drain)
		}
		return err
	})
	return count, err
}

// execAll runs several statements in one transaction, as if they were one.
func (c *Conn) execAll(ctx context.Context, statements []string) (total int64, _ error) {
	ownsTransaction := !c.transaction.open
	if err := c.Begin(ctx); err != nil {
		return 0, err
	}
	for _, statement := range statements {
		count, err := c.exec(ctx, statement)
		if err != nil && ownsTransaction {
			_ = c.Rollback(ctx) // if that fails, so has the connection
		}
		if err != nil {
			return 0, err
		}
		total += count
	}
	if ownsTransaction {
		return total, c.Commit(ctx)
	}
	return total, nil
}

// Observe gives the work of a statement a span, and its error a place.
func (c *Conn) Observe(ctx context.Context, statement *sqltext.Statement, work func() error) error {
	if statement.HasValues || statement.Args != nil {
		if err := c.CheckQuoting(ctx); err != nil {
			return err
		}
	}
	_, span := sqldb.StartSpan(ctx, statement.Verb, statement.Redacted, semconv.DBSystemNameKey.String(c.server.System()))
	err := work()
	sqldb.EndSpan(span, err)
	if err != nil && statement.Place() != "" {
		return fmt.Errorf("%s: %w", statement.Place(), err)
	}
	return err
}

// CheckQuoting fails if a string that Sluice writes might now be read as something else.
func (c *Conn) CheckQuoting(ctx context.Context) error {
	checker, ok := c.server.(QuotingChecker)
	if !ok || !c.ranAuthorSQL {
		return nil
	}
	changed, err := checker.HasChangedQuoting(ctx)
	if changed {
		return fault.Permanent(errors.New("values cannot be placed safely after a statement has changed the character set or the meaning of quotes"))
	}
	return err
}
