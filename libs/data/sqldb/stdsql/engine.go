// Package stdsql implements [sqldb.Dialect] once, for any database that has a driver for
// database/sql. An [Engine] lists what differs between them.
package stdsql

import (
	"context"
	"database/sql"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// An Engine describes a database, and is its [sqldb.Dialect]. Its strings are SQL, with the
// arguments that their comments list as fmt's %[1]s and so on. An optional one may be empty.
type Engine struct {
	sqltext.Syntax
	// System is the db.system.name of its spans.
	System string

	// Connect's error is permanent, and must not quote the password.
	Connect func(connection.Connection) (*sql.DB, error)
	// Pool, if set, lends connections in place of Connect. It sends the Greeting.
	Pool Pool
	// Refused reports whether a failure to connect would recur, as a wrong password does.
	Refused func(error) bool
	// Down, if set, reports whether an error says, in the driver's own way, that the server has gone.
	Down func(error) bool
	// Word gives an error that the server has answered with, and marks the values in it by [rowdata].
	Word func(error) (text string, fromServer bool)
	// Busy, if set, reports whether a statement did nothing because another session held a lock.
	Busy func(error) bool
	// Greeting starts each session. Optional.
	Greeting string
	// Heartbeat, if set, is how often a session that is idle is pinged. The Greeting has the server end a silent one.
	Heartbeat time.Duration
	// SessionID gives the id that the next three take. All are optional.
	SessionID string
	// Kill (id) ends a session, and KillStatement (id) its statement, where the driver cannot.
	Kill, KillStatement string
	// Blockers (id) are queries, of which the first to give a row words the lock that a session waits for, and its holder.
	Blockers []string
	// Interrupter, if set, returns what stops the reading of rows where the driver cannot.
	Interrupter func(*sql.Conn) (interrupt func(), _ error)
	// LexingChanged gives a row if the author has changed how SQL is read. Optional.
	LexingChanged string
	// OneRow and AllRows set and lift a limit on what a query gives. Optional.
	OneRow, AllRows string

	// Begin, Commit and Rollback may each be several statements. Without them the driver's own are used.
	Begin, Commit, Rollback []string
	// Uncommitted gives a row if a batch or a setting has begun a transaction. Optional.
	Uncommitted string
	// ReadCommitted goes before Begin. Optional.
	ReadCommitted         string
	Savepoint, RollbackTo string
	// Lock (key) waits for a lock, and gives 1. It is optional where Begin locks everything. With
	// LockHolder (key), which words who has the lock, it may give 0 after a while, and is then repeated.
	Lock, LockHolder string
	// Unlock follows a transaction, if that does not end the locks. Optional.
	Unlock string
	// Swap (table, old, new) renames two tables at once. It is set only where DDL commits,
	// and then CreateLike (new, table) and Rebuild (table, changes of columns) are too.
	Swap, CreateLike, Rebuild string
	// Remakes says that a table has no grants, so that one of Sluice's own with nothing Attached
	// may be dropped and created in place of changing its columns one by one.
	Remakes bool
	// Direct is set where DDL must stay out of transactions, and no table is private to a session.
	Direct *Direct

	Catalog
	Types

	// Scratch names a table that only the session sees.
	Scratch func(schema, name string) sqltext.Name
	// CreateScratch (name, columns) and DropScratch (name) must not commit.
	CreateScratch, DropScratch string
	// Keep stores a query's rows in a new scratch table, which will be joined on the keys.
	Keep func(table string, query *sqltext.Statement, keys []Column) *sqltext.Statement
	// Bulk, if set, is faster than INSERT. Each value is a string or nil, and a nil row is the end.
	Bulk func(ctx context.Context, conn *sql.Conn, table string, columns []string, next func() ([]any, error)) error
	// Create makes a table that carries a stamp, which needs no escaping.
	Create func(table sqltext.Name, columns, stamp string) string
	// CreateSchema takes (name), AddColumn and Retype (table, column, type). Retype is optional.
	CreateSchema, AddColumn, Retype string
	// IdentityInsert (table, ON or OFF) lets an identity column be given. Optional.
	IdentityInsert string
	// UpdateMatches takes (table, new rows, join condition, assignments), with the table as t and
	// the new rows as n. Assignment takes (column).
	UpdateMatches, Assignment string
	// DeleteMatches (table, new rows, join condition) deletes from the new rows.
	DeleteMatches string
	// FirstRows takes (how many, what follows SELECT).
	FirstRows string
	// LedgerColumns defines the ledger.
	LedgerColumns string
}

// A Pool keeps connections between sessions.
type Pool interface {
	// Borrow's caller must give the connection back, saying whether it is as it was.
	Borrow(context.Context, connection.Connection, sqldb.Log) (_ *sql.Conn, giveBack func(clean bool), _ error)
	// CloseIdle hangs up on the connections that are not lent.
	CloseIdle()
}

// A Catalog finds out about tables. Its queries take (schema, table) as string constants.
type Catalog struct {
	// DefaultSchema takes nothing, and SchemaExists gives a row if it does.
	DefaultSchema, SchemaExists string
	// FindTable gives the table's stamp, and why Sluice cannot write it if so, or no row.
	FindTable string
	// Temporaries gives the schema, name and stamp of tables that start with _sluice_.
	Temporaries string
	// Views takes nothing, and gives the schema, name and definition of each view, function and synonym of the users'.
	Views string
	// Collated takes nothing, and gives each table or view, with a column of it that compares
	// rightly only by the Collation, which the database itself does not record. Optional.
	Collated, Collation string
	// Cascades gives the tables whose rows a delete would change.
	Cascades string
	// Attached gives what Swap or Remakes would leave behind, such as triggers.
	Attached string
	// Describe returns a query that has a row for each column, and ColumnOf reads one.
	Describe func(sqltext.Name) string
	ColumnOf func(row []string) Column
}

// Types says how values are stored.
type Types struct {
	// FileTypes has, for each [csvfile.Type], the type that Sluice picks, as ColumnOf spells it.
	FileTypes []string
	// Decimal picks a type that holds numbers of that size exactly.
	Decimal func(Digits) string
	// PickedDecimal reports whether Decimal may have given a type.
	PickedDecimal func(typeName string) bool
	// Text and PickedText are the same for text, where its types need a length. Optional.
	Text       func(length int) string
	PickedText func(typeName string) bool
	// Declare, if set, reads what `columns` says of a column, which may include constraints.
	Declare func(declaration string) (sqldb.Column, error)
	// ResultType, if set, spells the type of a result's column as ColumnOf would.
	ResultType func(*sql.ColumnType) string
	// Lost has, by the type of a result's column, what a table needs that Keep leaves out. Optional.
	Lost map[string]string
	// Limits describes a type, which is given in lower case.
	Limits func(typeName string) Limits
	// Value, if set, mends what the driver gives for a type.
	Value func(typeName string, value any) any
}

// A Column is a column as the catalog describes it.
type Column struct {
	Name, Type string
	// Automatic says that the database fills it, and Identity that it does so from a counter.
	Automatic, Identity bool
	// Pinned says that an index, a constraint or a grant relies on it.
	Pinned bool
	// Constraints and Key are as `columns` declares them.
	Constraints string
	Key         bool
}

// Limits says what a type holds, and what it would round or cut without a word.
type Limits struct {
	Holds csvfile.Type
	// Scale is how many digits stay after the point, if Scaled.
	Scale  int
	Scaled bool
	// FloatBits is 32 or 64 for a binary float, and Whole says that integers stay exact in spite of it.
	FloatBits int
	Whole     bool
	// Length, if not 0, is how many characters fit.
	Length int
	// Binary says that it holds bytes, which can be loaded only if Keeps is set.
	Binary bool
	// Keeps, if set, is a further test of a value.
	Keeps func(value []byte) bool
}

// Close implements [sqldb.Dialect].
func (e *Engine) Close() {
	if e.Pool != nil {
		e.Pool.CloseIdle()
	}
}

var _ sqldb.Dialect = (*Engine)(nil)
