// Package sqldb is what SQL tasks and loads need of a database, whichever it is.
//
// A [Dialect] opens a [Session], which parses and runs statements and locks a
// [Table] to write. Handlers see nothing else, so a new database is a new
// package beside postgres, and an entry in an executor's [Dialects].
package sqldb

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Dialect reaches one kind of database. It is safe for concurrent use.
type Dialect interface {
	// Open returns a session that holds nothing of an earlier task. An error names
	// the connection, is permanent if the login was refused, and is an outage if the server is away.
	Open(ctx context.Context, target connection.Connection, log Log) (Session, error)
	// Close releases the connections that no session is using.
	Close()
}

// A Log takes lines for the task's author.
type Log interface {
	Printf(format string, args ...any)
	// Waiting and DoneWaiting are as for [worker.Log].
	Waiting(what string)
	DoneWaiting()
}

// A Session is one attempt's use of one connection. It is not safe for concurrent
// use. When the context of a call ends, the work stops on the server too. The error of a
// write that the server has not confirmed, either way, is marked by [fault.OutcomeUnknown].
type Session interface {
	// Parse cuts SQL into statements, and places each value so that it cannot change them.
	Parse(source *Source) ([]Statement, error)
	// ParseCondition is Parse for what follows WHERE.
	ParseCondition(source *Source) (Statement, error)
	// Run runs a statement that this session parsed, and returns how many rows it gave
	// or changed. Outside a Transaction it commits by itself. The sink may be nil.
	Run(ctx context.Context, statement Statement, sink RowSink) (int64, error)
	// FirstRow runs a Query, outside a Transaction, and has the server stop after one row.
	FirstRow(ctx context.Context, query Statement, sink RowSink) (found bool, err error)
	// Read streams the result of a Query to consume, which must not use the session. Each
	// column has the database's own Type, and its values are spelled as its Holds shows.
	Read(ctx context.Context, query Statement, consume func(columns []Column, rows Rows) error) error
	// WholeTable returns the Query for every row and column of a table.
	WholeTable(name string) (Statement, error)

	// Transaction commits what work does, or none of it. Should a statement of the
	// author's end the transaction, the next one begins another.
	Transaction(ctx context.Context, isolation Isolation, work func() error) error
	// InTransaction reports whether a transaction is open.
	InTransaction() bool
	// Claim enters a task in the ledger of the default schema, within a Transaction.
	Claim(ctx context.Context, task record.TaskID) (Claim, error)

	// LockTable waits until no other task writes the table, whether or not it exists.
	// It needs a ReadCommitted Transaction, with which the Table ends.
	LockTable(ctx context.Context, name string, writer record.TaskID) (Table, error)
	// DeclareColumn returns a column of a type that a workflow names.
	DeclareColumn(ctx context.Context, name, typeName string) (Column, error)
	// HasTable reports whether a query would find a table of that name.
	HasTable(ctx context.Context, name string) (bool, error)
	// DropTemporary drops the temporary tables that are due. It logs those that it has to leave.
	DropTemporary(ctx context.Context, isDue func(Temporary) bool) (dropped int, err error)

	// Close ends the session, and rolls back a transaction that is still open. If the
	// connection has max_connections, the server no longer counts the session once Close returns.
	Close(ctx context.Context)
}

// Isolation says what the statements of a transaction see of other transactions.
type Isolation uint8

const (
	// ServerDefault leaves it to the server and the author.
	ServerDefault Isolation = iota
	// ReadCommitted sees what was committed while the transaction waited for a lock.
	ReadCommitted
)

// A Statement is one statement with its values, in its dialect's own form.
type Statement interface {
	Kind() Kind
	// Text gives it for people to read: with its values, and with a question mark for each value and string.
	Text() (whole, redacted string)
}

// Kind is as much as a handler needs to know about a statement.
type Kind uint8

const (
	// Command is any statement that is not of another kind.
	Command Kind = iota
	// Query gives rows that a table can be made from.
	Query
	// TransactionControl begins or ends a transaction.
	TransactionControl
)

// A RowSink receives the result of a statement that returns rows.
type RowSink interface {
	// Columns is called once, before any row.
	Columns(names []string)
	// Row gives a row, which lasts until Row returns.
	Row(row Row)
}

// A Row is one row of a result.
type Row interface {
	// Text returns a value as the server spells it, and nil for NULL.
	Text(column int) []byte
	IsNumber(column int) bool
	// AppendJSON appends a value as JSON. A number keeps every digit, a time is in
	// RFC 3339, and whatever JSON has no form for, such as NaN, is a string.
	AppendJSON(dst []byte, column int) []byte
}

// Dialects holds the dialects of an executor, by the type of connection that each serves.
type Dialects map[string]Dialect

// Open opens a session for an attempt, on the connection with that id.
func (d Dialects) Open(ctx context.Context, attempt *worker.Attempt, id string) (Session, error) {
	target, err := attempt.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	dialect, ok := d[target.Type]
	if !ok {
		return nil, fault.Permanent(fmt.Errorf("connection %q is of type %q, and this task needs one of type %s",
			id, target.Type, strings.Join(slices.Sorted(maps.Keys(d)), " or ")))
	}
	session, err := dialect.Open(ctx, target, attempt.Log)
	if err == nil {
		attempt.Log.DoneWaiting()
	}
	return session, err
}

// Close closes every dialect.
func (d Dialects) Close() {
	for _, dialect := range d {
		dialect.Close()
	}
}
