package irissql

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// A lockTable is an empty table that stands for a lock. IRIS has no lock on a mere
// name, and one on the table to be written would need that to exist.
type lockTable string

// lockFor picks one of 16 by a key.
func lockFor(key string) lockTable { return lockTable("Sluice.Lock_" + stdsql.LockDigest(key)[:1]) }

func (l lockTable) create() string { return "CREATE TABLE " + string(l) + " (unused INTEGER)" }
func (l lockTable) lock() string   { return "LOCK TABLE " + string(l) + " IN EXCLUSIVE MODE WAIT 2" }
func (l lockTable) unlock() string { return "UNLOCK TABLE " + string(l) + " IN EXCLUSIVE MODE" }

func (s *session) isLocked(err error) bool { return s.driver.hasCode(err, writerLocked, readerLocked) }

func (s *session) Transaction(ctx context.Context, isolation sqldb.Isolation, work func() error) error {
	defer func() { s.hasLock = false }()
	return s.Conn.Transaction(ctx, isolation, work)
}

// Lock takes one lock a Transaction, so no two can wait for each other. A table's also covers its ledger entry.
func (s *session) Lock(ctx context.Context, key string, table sqltext.Name) error {
	if s.hasLock {
		return nil
	}
	l := lockFor(key)
	err := s.Send(ctx, l.lock())
	if s.driver.hasCode(err, noTable) {
		createErr := s.define(ctx, l.create()) // which may fail because another task has just done it
		err = s.Send(ctx, l.lock())
		if s.driver.hasCode(err, noTable) && createErr != nil {
			return fmt.Errorf("create the table by which writers take turns: %w", createErr)
		}
	}
	for s.isLocked(err) {
		s.Log().Waiting(fmt.Sprintf("the lock on table %s, held by another task that writes it or a table which shares its lock", syntax.Table(table)))
		err = s.Send(ctx, l.lock())
	}
	if err != nil {
		return err
	}
	s.Log().DoneWaiting()
	s.hasLock = true
	s.Afterwards(l.unlock())
	return nil
}

// FirstRow takes the writers' lock on each table that the query names, as some queries, such as a
// count, see rows that are not committed. It is "not yet" if a writer keeps one.
func (s *session) FirstRow(ctx context.Context, query *sqltext.Statement, sink sqldb.RowSink) (bool, error) {
	unlocks, err := s.excludeWriters(ctx, query)
	defer func() {
		if err := s.Send(ctx, unlocks...); err != nil {
			s.carriesOver = true
		}
	}()
	if err != nil {
		return false, err
	}
	found, err := s.Conn.FirstRow(ctx, query, sink)
	if s.isLocked(err) {
		s.Log().Printf("The row is locked by a transaction that has not ended.")
		return false, nil
	}
	return found, err
}

// excludeWriters returns the statements that free the locks which it has taken, also with an error.
func (s *session) excludeWriters(ctx context.Context, query *sqltext.Statement) (unlocks []string, _ error) {
	for _, name := range syntax.TablesRead(query.SQL) {
		located, err := s.Locate(ctx, name)
		if err != nil {
			return unlocks, err
		}
		l := lockFor(syntax.Table(located))
		err = s.Send(ctx, l.lock())
		switch {
		case err == nil:
			unlocks = append(unlocks, l.unlock())
		case s.isLocked(err):
			return unlocks, fault.NotYet("a task is writing table "+name.Table+", or one that shares its lock", "")
		case !errors.As(err, new(*stdsql.ServerError)): // the server refuses if no task has ever taken the lock, or the account may not
			return unlocks, err
		}
	}
	return unlocks, nil
}
