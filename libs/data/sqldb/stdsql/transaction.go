package stdsql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// Transactions begins and ends those of one connection.
type Transactions interface {
	// ReadCommitted sets the isolation of the next one.
	ReadCommitted(ctx context.Context, c *Conn) error
	Begin(ctx context.Context, c *Conn) error
	Commit(ctx context.Context, c *Conn) error
	Rollback(ctx context.Context, c *Conn) error
	// IsOpen reports whether a batch or a setting of the author's has begun one.
	IsOpen(ctx context.Context, c *Conn) (bool, error)
}

// TransactionSQL implements [Transactions] by sending statements.
type TransactionSQL struct {
	BeginSQL, CommitSQL, RollbackSQL []string
	// ReadCommittedSQL is optional. So is IsOpenSQL, which gives a row if a transaction is open.
	ReadCommittedSQL, IsOpenSQL string
}

// ReadCommitted implements [Transactions].
func (t *TransactionSQL) ReadCommitted(ctx context.Context, c *Conn) error {
	return c.Send(ctx, t.ReadCommittedSQL)
}

// Begin implements [Transactions].
func (t *TransactionSQL) Begin(ctx context.Context, c *Conn) error { return c.Send(ctx, t.BeginSQL...) }

// Commit implements [Transactions].
func (t *TransactionSQL) Commit(ctx context.Context, c *Conn) error {
	return c.Send(ctx, t.CommitSQL...)
}

// Rollback implements [Transactions].
func (t *TransactionSQL) Rollback(ctx context.Context, c *Conn) error {
	return c.Send(ctx, t.RollbackSQL...)
}

// IsOpen implements [Transactions].
func (t *TransactionSQL) IsOpen(ctx context.Context, c *Conn) (bool, error) {
	if t.IsOpenSQL == "" {
		return false, nil
	}
	found, err := c.Value(ctx, t.IsOpenSQL)
	return found != "", err
}

type transactionState struct {
	// managed says that a Transaction is running, and open that the server has one.
	managed, open bool
	// rowsCommitted says that DDL has committed a table's new rows ahead of the Transaction.
	rowsCommitted bool
	// undo has what a rollback leaves to do, where DDL commits. after follows a Transaction, however it ends.
	undo, after []string
}

// InTransaction implements [sqldb.Runner].
func (c *Conn) InTransaction() bool { return c.transaction.open }

// IsManaged reports whether a Transaction is running.
func (c *Conn) IsManaged() bool { return c.transaction.managed }

// HasLeftovers reports whether the connection may still hold a transaction, a lock or a table of a Transaction's.
func (c *Conn) HasLeftovers() bool { return c.leftovers }

// OnRollback has a statement undo DDL, unless the Transaction commits.
func (c *Conn) OnRollback(statement string) {
	c.transaction.undo = append(c.transaction.undo, statement)
}

// Afterwards has a statement follow the Transaction, however it ends. As with defer, the last runs first.
func (c *Conn) Afterwards(statement string) {
	c.transaction.after = slices.Insert(c.transaction.after, 0, statement)
}

// NoteRowsCommitted says that the table has its new rows, although the Transaction has yet to end.
func (c *Conn) NoteRowsCommitted() { c.transaction.rowsCommitted = true }

// Begin opens a transaction, unless there is one.
func (c *Conn) Begin(ctx context.Context) error {
	if c.transaction.open {
		return nil
	}
	err := c.transactions.Begin(ctx, c)
	c.transaction.open = err == nil
	return err
}

// Commit commits the open transaction, if there is one.
func (c *Conn) Commit(ctx context.Context) error {
	if !c.transaction.open {
		return nil
	}
	err := c.Committing(ctx, func(ctx context.Context) error { return c.transactions.Commit(ctx, c) })
	c.transaction.open = false
	c.transaction.undo = nil // even after an error it may have committed
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

// Rollback rolls back whatever the server has not committed.
func (c *Conn) Rollback(ctx context.Context) error {
	c.transaction.open = false
	return c.transactions.Rollback(ctx, c)
}

// Transaction implements [sqldb.Runner]. The server's own begins with the first statement that needs it.
func (c *Conn) Transaction(ctx context.Context, isolation sqldb.Isolation, work func() error) error {
	c.transaction.managed = true
	defer func() { c.transaction = transactionState{} }()
	if isolation == sqldb.ReadCommitted {
		if err := c.transactions.ReadCommitted(ctx, c); err != nil {
			return err
		}
	}
	err := work()
	if err == nil {
		err = c.Commit(ctx)
	}
	if err != nil && c.transaction.rowsCommitted && ctx.Err() != nil {
		err = fault.OutcomeUnknown(fmt.Errorf("the table has its new rows, but the task was stopped before its end: %w", err))
	}
	// Should the rest fail, Close hangs up, which also rolls back and unlocks.
	if err != nil {
		c.undo(ctx)
	}
	if err := c.Send(ctx, c.transaction.after...); err != nil {
		c.leftovers = true
	}
	return err
}

func (c *Conn) undo(ctx context.Context) {
	if err := c.Rollback(ctx); err == nil {
		_ = c.Send(ctx, c.transaction.undo...)
	}
}

// Digest makes a short, plain key of any text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

// LockDigest is the Digest of the key of a lock, in which letter case does not count.
func LockDigest(key string) string { return Digest(strings.ToLower(key)) }
