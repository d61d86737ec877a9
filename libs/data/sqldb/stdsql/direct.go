package stdsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// Direct describes a database in which DDL is slow, and may or may not be undone. Rows are checked
// and measured in a local file. Any DDL follows, and then one transaction sends them straight to their table.
type Direct struct {
	// Lock returns SQL that makes, takes and frees a lock which outlasts transactions.
	Lock func(key string) (create, lock, unlock string)
	// Locked reports whether a statement gave up waiting for a lock, and Missing whether it found no table.
	Locked, Missing func(error) bool
	// Create makes a table that carries a stamp. The generated columns get no values.
	Create func(table sqltext.Name, columns, generated []Column, rows int64, stamp string) string
	// RenameColumn takes (table, old, new), and Index (table, columns).
	RenameColumn, Index string
	// Bind converts a value, spelled as [csvfile.Type] shows, for a parameter.
	Bind func(value []byte, limits Limits) any
	// Insert runs a prepared statement for each of some rows.
	Insert func(ctx context.Context, statement *sql.Stmt, rows [][]any) error
}

// keepsApart reports whether a statement must run outside any transaction.
func (s *session) keepsApart(statement *sqltext.Statement) bool {
	return s.engine.Direct != nil && statement.Defines && statement.Verb != "TRUNCATE" && statement.Verb != "LOCK"
}

func (s *session) runDirectly(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink) (_ int64, err error) {
	s.spoiled = s.spoiled || statement.Kind() != sqldb.Query // a setting, a lock or a temporary table's rows would stay
	switch {
	case statement.Ends && statement.Verb == "ROLLBACK":
		return 0, s.rollBack(ctx)
	case statement.Ends:
		return 0, s.commit(ctx)
	case s.keepsApart(statement):
		err = s.commit(ctx)
	case statement.Begins, s.managed && statement.Verb != "SET":
		err = s.begin(ctx)
	}
	if err != nil || statement.Verb == "BEGIN" {
		return 0, err
	}
	return s.runAuthors(ctx, statement, sink)
}

// execAll runs several statements as if they were one.
func (s *session) execAll(ctx context.Context, statements []string) (total int64, err error) {
	own := !s.open
	for err = s.begin(ctx); err == nil && len(statements) > 0; statements = statements[1:] {
		var count int64
		count, err = s.exec(ctx, statements[0])
		total += count
	}
	if own && err == nil {
		return total, s.commit(ctx)
	} else if own {
		_ = s.rollBack(ctx) // if that fails, so has the connection
	}
	return total, err
}

// lockDirectly takes one lock a Transaction, so no two can wait for each other. A table's also covers its ledger entry.
func (s *session) lockDirectly(ctx context.Context, what, key string) error {
	if s.unlock != "" {
		return nil
	}
	direct := s.engine.Direct
	create, lock, unlock := direct.Lock(key)
	err := s.send(ctx, lock)
	if direct.Missing(err) {
		created := s.define(ctx, create) // which may fail because another task has just done it
		err = s.send(ctx, lock)
		if direct.Missing(err) && created != nil {
			return fmt.Errorf("create the table by which writers take turns: %w", created)
		}
	}
	for direct.Locked(err) {
		s.log.Waiting(fmt.Sprintf("the lock on %s, held by another task that writes it or a table which shares its lock", what))
		err = s.send(ctx, lock)
	}
	if err == nil {
		s.log.DoneWaiting()
		s.unlock = unlock
	}
	return err
}

// excludeWriters takes the writers' lock on each table that a sensor's query names, as some queries, such as a
// count, see rows that are not committed. It is "not yet" if a writer keeps one. The caller must call unlock.
func (s *session) excludeWriters(ctx context.Context, query *sqltext.Statement) (unlock func(), _ error) {
	direct := s.engine.Direct
	var unlocks []string
	unlock = func() {
		if s.send(ctx, unlocks...) != nil {
			s.spoiled = true
		}
	}
	for _, name := range s.engine.TablesRead(query.SQL) {
		located, err := s.locate(ctx, name)
		if err != nil {
			return unlock, err
		}
		_, take, free := direct.Lock(lockKey(s.engine.Table(located)))
		err = s.send(ctx, take)
		switch {
		case err == nil:
			unlocks = append(unlocks, free)
		case direct.Locked(err):
			return unlock, fault.NotYet("a task is writing table "+name.Table+", or one that shares its lock", "")
		case !errors.As(err, new(*serverError)): // the server refuses if no task has ever taken the lock, or the account may not
			return unlock, err
		}
	}
	return unlock, nil
}
