package stdsql

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

var placeholder = regexp.MustCompile(`%\[[1-9]\]s`)

// fill puts arguments into one of an Engine's strings, which need not use them all.
func fill(pattern string, args ...string) string {
	return placeholder.ReplaceAllStringFunc(pattern, func(found string) string { return args[found[len("%[")]-'1'] })
}

// digest makes a short, plain key of any text.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:16])
}

func (s *session) InTransaction() bool { return s.open }

// begin leaves it to the driver if the engine has no SQL for it.
func (s *session) begin(ctx context.Context) (err error) {
	switch {
	case s.open:
	case s.engine.Begin == nil:
		s.tx, err = s.conn.BeginTx(ctx, nil)
		err = s.explain(ctx, err)
	default:
		err = s.send(ctx, s.engine.Begin...)
	}
	s.open = err == nil
	return err
}

func (s *session) commit(ctx context.Context) (err error) {
	if !s.open {
		return nil
	}
	err = s.committing(ctx, func(ctx context.Context) error {
		if s.tx == nil {
			return s.send(ctx, s.engine.Commit...)
		}
		tx := s.tx
		s.tx = nil
		return s.explain(ctx, tx.Commit())
	})
	s.open = false
	s.undo = nil // even after an error it may have committed
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

func (s *session) rollBack(ctx context.Context) (err error) {
	s.open = false
	if s.tx != nil {
		err = s.tx.Rollback()
		s.tx = nil
		return err
	}
	return s.send(ctx, s.engine.Rollback...)
}

// define runs DDL. Where that must stay out of a transaction, it commits what came before.
func (s *session) define(ctx context.Context, statements ...string) error {
	if s.engine.Direct != nil && len(statements) > 0 {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	return s.send(ctx, statements...)
}

func (s *session) Transaction(ctx context.Context, isolation sqldb.Isolation, work func() error) (err error) {
	s.managed = true
	defer func() {
		s.managed = false
		s.open = false
		s.claimed = false
		s.undo = nil
		s.after = nil
		s.unlock = ""
	}()
	if isolation == sqldb.ReadCommitted {
		err = s.send(ctx, s.engine.ReadCommitted)
	}
	if err == nil && s.engine.Direct == nil { // which begins with its first write, after any DDL
		err = s.begin(ctx)
	}
	if err != nil {
		return err
	}
	err = work()
	if err == nil {
		err = s.commit(ctx)
	}
	if err != nil && s.committed && ctx.Err() != nil {
		err = fault.OutcomeUnknown(fmt.Errorf("the table has its new rows, but the task was stopped before its end: %w", err))
	}
	s.committed = false
	// Should these fail, Close hangs up, which also rolls back and unlocks.
	if err != nil && s.rollBack(ctx) == nil {
		_ = s.send(ctx, s.undo...)
	}
	if s.send(ctx, append(s.after, s.unlock, s.engine.Unlock)...) != nil {
		s.spoiled = true
	}
	return err
}

// undoable runs work so that the transaction outlives its failure, and keeps nothing of it.
func (s *session) undoable(ctx context.Context, work func() error) error {
	if err := s.send(ctx, s.engine.Savepoint); err != nil {
		return err
	}
	err := work()
	if err != nil {
		_ = s.send(ctx, s.engine.RollbackTo) // it fails only if the whole transaction is gone
	}
	return err
}

func lockKey(what string) string { return digest(strings.ToLower(what)) }

// lock waits for a lock that lasts as long as the Transaction.
func (s *session) lock(ctx context.Context, what string) error {
	e, key := s.engine, lockKey(what)
	table, _, _ := strings.Cut(what, " WHERE ")
	if e.Direct != nil {
		return s.lockDirectly(ctx, "table "+table, key)
	} else if e.Lock == "" {
		return nil
	}
	name := e.String("sluice " + key)
	for {
		granted, err := s.lookUpOne(ctx, fill(e.Lock, name))
		switch {
		case err != nil:
			return err
		case granted == "1":
			s.log.DoneWaiting()
			return nil
		case granted != "0" || e.LockHolder == "":
			return fmt.Errorf("the server refused a lock on %s", what)
		}
		holder, err := s.lookUpOne(ctx, fill(e.LockHolder, name))
		if err != nil {
			return err
		}
		if holder != "" {
			s.log.Waiting(fmt.Sprintf("the lock on table %s, held by %s", table, holder))
		}
	}
}

// ledgerTable records the work that must not be done twice.
const ledgerTable = "sluice_ledger"

func (s *session) Claim(ctx context.Context, task record.TaskID) (sqldb.Claim, error) {
	ledger, err := s.locate(ctx, sqltext.Name{Table: ledgerTable})
	if err != nil {
		return sqldb.Claim{}, err
	}
	s.claimed = true
	return s.claim(ctx, ledger.Schema, task)
}

// claim holds a lock in place of a row, which DDL might commit before the work is done.
func (s *session) claim(ctx context.Context, schema string, task record.TaskID) (claim sqldb.Claim, _ error) {
	e, name := s.engine, sqltext.Name{Schema: schema, Table: ledgerTable}
	ledger := e.Table(name)
	run := e.String(task.Run.String())
	label := e.String(task.Task)
	item := strconv.Itoa(task.Item)
	atKey := fmt.Sprintf(" WHERE run = %s AND task = %s AND item = %s", run, label, item)
	if err := s.lock(ctx, ledger+atKey); err != nil {
		return claim, err
	}
	if err := s.ensure(ctx, e.FindTable, name, "CREATE TABLE "+ledger+" "+e.LedgerColumns); err != nil {
		return claim, fmt.Errorf("create the ledger %s, which keeps a retry from writing twice: %w", ledger, err)
	}
	column := e.Quote("output")
	earlier, err := s.lookUpOne(ctx, "SELECT "+column+" FROM "+ledger+atKey)
	if earlier != "" {
		claim.Earlier = json.RawMessage(earlier)
	}
	claim.Record = func(ctx context.Context, output json.RawMessage) error {
		if err := s.checkLexing(ctx); err != nil {
			return err
		}
		value, args := e.String(string(output)), []any(nil)
		if e.Direct != nil {
			value = "?"
			args = []any{string(output)}
		}
		sql := fmt.Sprintf("INSERT INTO %s (run, task, item, %s) VALUES (%s, %s, %s, %s)", ledger, column, run, label, item, value)
		if earlier != "" {
			sql = "UPDATE " + ledger + " SET " + column + " = " + value + atKey
		}
		_, err := s.exec(ctx, sql, args...)
		return err
	}
	return claim, err
}

// ensure creates a shared object if the catalog lacks it, unless another task does so first.
func (s *session) ensure(ctx context.Context, exists string, name sqltext.Name, create string) error {
	found, err := s.catalog(ctx, exists, name)
	if err != nil || len(found) > 0 {
		return err
	}
	err = s.define(ctx, create)
	if err != nil {
		found, _ = s.catalog(ctx, exists, name)
		if len(found) > 0 && s.outlivedError(ctx) {
			return nil
		}
	}
	return err
}

// outlivedError reports whether the transaction, and so its locks, are still there after a statement has failed.
func (s *session) outlivedError(ctx context.Context) bool {
	if !s.open || s.engine.Uncommitted == "" {
		return true
	}
	found, _ := s.lookUpOne(ctx, s.engine.Uncommitted) // an error is a no
	return found != ""
}
