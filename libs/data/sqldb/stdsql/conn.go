// Package stdsql has the parts of a [sqldb.Session] that databases with a driver for database/sql share.
//
// A dialect's session embeds a [Conn], which runs statements, and a [Catalog], which finds out about
// tables. If the database has tables that only one session sees, it embeds a [Scratch] too, which stages
// queries and merges. A [Direct] stages other rows. The session then adds what is its own, and overrides what differs.
package stdsql

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// A Server is what a [Conn] has to know of its database. The dialect's session implements it.
// It may also be a [Stopper], an [Interrupter], a [BusyChecker], a [QuotingChecker] or a [Preparer].
type Server interface {
	System() string
	Syntax() *sqltext.Syntax
	CommitsOn(statement *sqltext.Statement) bool
	// IsDown reports whether an error says, in the driver's own way, that the server has gone.
	IsDown(err error) bool
	// Message gives an error that the server has answered with, and marks the values in it by [rowdata].
	Message(err error) (text string, fromServer bool)
	// ResultColumn describes a column of a result.
	ResultColumn(column *sql.ColumnType) rows.Target
	// AppendValue appends what the driver gives for a column. Most values can be left to the function [AppendValue].
	AppendValue(dst []byte, value any, column *rows.Target) []byte
}

// A BusyChecker is a [Server] whose statements give up when they meet a lock, and are then repeated.
type BusyChecker interface{ IsBusy(err error) bool }

// A QuotingChecker is a [Server] on which the author's SQL can change how strings are read.
type QuotingChecker interface {
	HasChangedQuoting(ctx context.Context) (bool, error)
}

// A Preparer is a [Server] that sends some values whole only in the result of a prepared statement.
type Preparer interface {
	// CannotPrepare reports whether an error says that a query can only be sent as it is.
	CannotPrepare(err error) bool
}

// A Conn is one connection. It implements [sqldb.Runner] but for Read, and [sqldb.Conn] but for Lock.
type Conn struct {
	server       Server
	transactions Transactions
	conn         *sql.Conn
	target       connection.Connection
	log          sqldb.Log

	// inUse is held for each statement, and keeps a Ping out of it.
	inUse sync.Mutex
	// stopping says that the server is being asked to stop a statement.
	stopping     atomic.Bool
	ranAuthorSQL bool
	transaction  transactionState
	// leftovers says that cleaning up after a Transaction failed.
	leftovers bool
}

// NewConn wraps a connection, which the caller closes.
func NewConn(conn *sql.Conn, target connection.Connection, log sqldb.Log, server Server, transactions Transactions) *Conn {
	return &Conn{server: server, transactions: transactions, conn: conn, target: target, log: log}
}

// Driver returns the driver's connection.
func (c *Conn) Driver() *sql.Conn { return c.conn }

// Log implements [sqldb.Conn].
func (c *Conn) Log() sqldb.Log { return c.log }

// SyntaxFor implements [sqldb.Runner].
func (c *Conn) SyntaxFor(context.Context, *sqltext.Source) (*sqltext.Syntax, error) {
	return c.server.Syntax(), nil
}

// Exec implements [sqldb.Conn].
func (c *Conn) Exec(ctx context.Context, statement *sqltext.Statement) (count int64, err error) {
	if c.transaction.managed {
		if err := c.Begin(ctx); err != nil {
			return 0, err
		}
	}
	args := make([]any, len(statement.Args))
	for i, arg := range statement.Args {
		args[i] = arg
	}
	err = c.Observe(ctx, statement, func() error {
		count, err = c.exec(ctx, statement.SQL, args...)
		return err
	})
	return count, err
}

// Change is Exec for SQL of Sluice's own, whose count of rows is of no interest.
func (c *Conn) Change(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.Exec(ctx, sqltext.Own(sql)); err != nil {
			return err
		}
	}
	return nil
}

// LookUp implements [sqldb.Conn].
func (c *Conn) LookUp(ctx context.Context, query *sqltext.Statement) (found [][]string, err error) {
	err = c.Observe(ctx, query, func() error {
		found, err = c.Rows(ctx, query.SQL)
		return err
	})
	return found, err
}

// Send runs housekeeping statements, which get no span and begin no transaction. It passes over empty ones.
func (c *Conn) Send(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if sql == "" {
			continue
		}
		if _, err := c.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Rows runs a small housekeeping query. A NULL comes back as "".
func (c *Conn) Rows(ctx context.Context, query string) (found [][]string, _ error) {
	err := c.query(ctx, query, func(r *result) error {
		for r.Next() {
			row := make([]string, len(r.values))
			for i, value := range r.values {
				row[i] = string(value)
			}
			found = append(found, row)
		}
		return nil
	})
	return found, err
}

// Value returns the first value of a housekeeping query's first row, or "".
func (c *Conn) Value(ctx context.Context, query string) (string, error) {
	found, err := c.Rows(ctx, query)
	if err != nil || len(found) == 0 {
		return "", err
	}
	return found[0][0], nil
}

// Ping shows the server that the session's executor is alive, unless a statement does. It is safe for concurrent use.
func (c *Conn) Ping(ctx context.Context) {
	if c.inUse.TryLock() {
		_ = c.conn.PingContext(ctx) // if it fails, so does the next statement
		c.inUse.Unlock()
	}
}

// DropTables implements [sqldb.Writer].
func (c *Conn) DropTables(ctx context.Context, tables []sqltext.Name) (dropped int, _ error) {
	for _, table := range tables {
		err := c.Send(ctx, "DROP TABLE IF EXISTS "+c.server.Syntax().Table(table))
		switch {
		case err == nil:
			dropped++
		case ctx.Err() != nil:
			return dropped, err
		default:
			c.log.Printf("%s is left for a later run to drop: %v", table.Table, err)
		}
	}
	return dropped, nil
}

// ServerError is a server's answer, with a mark on the values that it quotes.
type ServerError struct {
	text  string
	cause error
}

func (e *ServerError) Error() string { return e.text }
func (e *ServerError) Unwrap() error { return e.cause }

// Explain describes an error of the driver's for the author of a task.
func (c *Conn) Explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case sqldb.IsNetworkFailure(err) || c.server.IsDown(err):
		return fault.Disconnected(fmt.Errorf("connection %q: %w", c.target.ID, err))
	}
	if text, fromServer := c.server.Message(err); fromServer {
		return &ServerError{text: text, cause: err}
	}
	return err
}
