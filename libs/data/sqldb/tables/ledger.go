package tables

import (
	"context"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// An Entry is a task's row in a ledger. It stands or falls with its transaction, and
// another attempt that wants the same row waits to see which.
type Entry struct {
	// Earlier is what the attempt that did the work recorded, or "" if none has.
	Earlier string

	db     sqldb.Session
	ledger sqltext.Name
	// The key, as constants of SQL.
	run, task, item string
}

func newEntry(db sqldb.Session, schema string, task record.TaskID) *Entry {
	syntax := db.Syntax()
	return &Entry{
		db: db, ledger: sqltext.Name{Schema: schema, Table: sqldb.LedgerTable},
		run: syntax.String(task.Run.String()), task: syntax.String(task.Task), item: fmt.Sprint(task.Item),
	}
}

// Claim takes the writer's entry in the ledger of the table's schema.
func (t *Table) Claim(ctx context.Context) (*Entry, error) {
	return Claim(ctx, t.db, t.name.Schema, t.writer)
}

// Claim takes a task's entry in the ledger of a schema, or else of the default one, within a
// Transaction. It holds a lock in place of a row, which DDL might commit before the work is done.
func Claim(ctx context.Context, db sqldb.Session, schema string, task record.TaskID) (*Entry, error) {
	ledger, err := db.Locate(ctx, sqltext.Name{Schema: schema, Table: sqldb.LedgerTable})
	if err != nil {
		return nil, err
	}
	e := newEntry(db, ledger.Schema, task)
	if err := db.Lock(ctx, e.from(), ledger); err != nil {
		return nil, err
	}
	exists, err := db.Exists(ctx, ledger)
	if err != nil {
		return nil, err
	}
	if !exists {
		if err := db.CreateLedger(ctx, ledger); err != nil {
			return nil, e.explain("create", err)
		}
	}
	return e, e.read(ctx)
}

func (e *Entry) from() string { return e.db.Syntax().Table(e.ledger) + e.where() }

func (e *Entry) where() string {
	return fmt.Sprintf(" WHERE run = %s AND task = %s AND item = %s", e.run, e.task, e.item)
}

func (e *Entry) read(ctx context.Context) error {
	found, err := e.db.LookUp(ctx, sqltext.Own("SELECT "+e.db.Syntax().Quote("output")+" FROM "+e.from()))
	if err != nil {
		return e.explain("read", err)
	}
	if len(found) > 0 {
		e.Earlier = found[0][0]
	}
	return nil
}

// Record stores what later attempts get as Earlier.
func (e *Entry) Record(ctx context.Context, output string) error {
	exists := e.Earlier != ""
	e.Earlier = output
	return e.store(ctx, output, exists)
}

func (e *Entry) store(ctx context.Context, output string, exists bool) error {
	syntax := e.db.Syntax()
	ledger := syntax.Table(e.ledger)
	column := syntax.Quote("output")
	sql := fmt.Sprintf("INSERT INTO %s (run, task, item, %s) VALUES (%s, %s, %s, %s)", ledger, column, e.run, e.task, e.item, syntax.Parameter())
	if exists {
		sql = "UPDATE " + ledger + " SET " + column + " = " + syntax.Parameter() + e.where()
	}
	_, err := e.db.Exec(ctx, sqltext.Own(sql, output))
	return err
}

func (e *Entry) explain(verb string, err error) error {
	return fmt.Errorf("%s the ledger %s, which keeps a retry from writing twice: %w; "+
		"if the account lacks the right, `sluice connections ledger CONNECTION --schema %s` prints what an administrator has to run",
		verb, e.ledger, err, e.ledger.Schema)
}
