package stdsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

const (
	// patience bounds the wait for housekeeping after the task's context has ended.
	patience   = 5 * time.Second
	tracerName = "github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// session implements [sqldb.Session].
type session struct {
	engine *Engine
	target connection.Connection
	log    sqldb.Log
	// life is the context of Open, for the work that no call with a context does.
	life      context.Context
	db        *sql.DB
	conn      *sql.Conn
	id        string // for Kill
	interrupt func()
	tx        *sql.Tx // if the driver has begun one
	// giveBack returns a connection to its Pool. spoiled says that it may carry something over.
	giveBack func(clean bool)
	spoiled  bool

	// inUse is held for each statement, and keeps the heartbeat out of it.
	inUse sync.Mutex
	// stopping says that the server is being asked to stop a statement.
	stopping     atomic.Bool
	stopWatching func()

	// managed says that a Transaction is running, and open that the server has one.
	managed, open bool
	claimed       bool
	// committed says that DDL has committed a table's new rows ahead of the Transaction.
	committed    bool
	ranAuthorSQL bool
	// undo has what a rollback leaves to do, where DDL commits.
	undo []string
	// after and then unlock follow a Transaction, however it ends.
	after  []string
	unlock string
}

// Open implements [sqldb.Dialect]. Only a Pool reuses connections.
func (e *Engine) Open(ctx context.Context, target connection.Connection, log sqldb.Log) (_ sqldb.Session, err error) {
	s := &session{engine: e, target: target, log: log, life: ctx, stopWatching: func() {}}
	if e.Pool != nil {
		s.conn, s.giveBack, err = e.Pool.Borrow(ctx, target, log)
	} else if s.db, err = e.Connect(target); err != nil {
		return nil, fault.Permanent(fmt.Errorf("connection %q: %w", target.ID, err))
	} else if s.conn, err = s.db.Conn(ctx); err == nil {
		s.db.SetMaxIdleConns(0) // the connections that kill or watch this one are not kept
		err = s.send(ctx, e.Greeting)
	}
	if err == nil && e.SessionID != "" {
		s.id, err = s.lookUpOne(ctx, e.SessionID)
	}
	if err == nil && e.Interrupter != nil {
		s.interrupt, err = e.Interrupter(s.conn)
	}
	if err == nil {
		s.stopWatching = s.watch(ctx)
		return s, nil
	}
	s.Close(ctx)
	if e.Refused(err) {
		return nil, fault.Permanent(fmt.Errorf("connection %q: the database refused the login: %w", target.ID, err))
	}
	if fault.IsOutage(err) {
		return nil, err
	}
	err = fmt.Errorf("connection %q: %w", target.ID, err)
	if ctx.Err() == nil && e.isDown(err) {
		return nil, fault.Unreachable(err)
	}
	return nil, err
}

// Close hangs up, which rolls back. A driver that only hangs up on a cancelled statement
// leaves it running, so the session is then killed from another connection.
func (s *session) Close(ctx context.Context) {
	s.stopWatching()
	if s.tx != nil && s.rollBack(ctx) != nil {
		s.spoiled = true
	}
	if s.engine.Pool != nil {
		if s.giveBack != nil {
			s.giveBack(!s.spoiled && ctx.Err() == nil)
			s.giveBack = nil
		}
		return
	}
	if s.conn != nil {
		_ = s.conn.Close()
	}
	if ctx.Err() != nil && s.id != "" && s.engine.Kill != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		_, _ = s.db.ExecContext(ctx, fill(s.engine.Kill, s.id)) // it fails if the session has ended
	}
	_ = s.db.Close()
}

func (s *session) Run(ctx context.Context, parsed sqldb.Statement, sink sqldb.RowSink) (int64, error) {
	statement := parsed.(*sqltext.Statement)
	if s.claimed && (statement.Defines && s.engine.Swap != "" || s.keepsApart(statement)) {
		return 0, fault.Permanent(fmt.Errorf("%s: this database commits on %s, so it cannot be part of a task with exactly_once", statement.Place(), statement.Verb))
	}
	if s.engine.Direct != nil {
		return s.runDirectly(ctx, statement, sink)
	}
	if s.managed && !s.open {
		if err := s.begin(ctx); err != nil {
			return 0, err
		}
	}
	if s.managed && statement.Begins {
		return 0, nil // the task has begun one for it
	}
	count, err := s.runAuthors(ctx, statement, sink)
	s.ranAuthorSQL = true
	if err == nil && (statement.Begins || statement.Ends) {
		s.open = statement.Begins
	} else if err == nil && !s.managed && !s.open && s.engine.Uncommitted != "" && (statement.Defines || statement.Verb == "SET") {
		var found string
		found, err = s.lookUpOne(ctx, s.engine.Uncommitted)
		s.open = found != ""
	}
	return count, err
}

// runAuthors runs a statement of the author's, which may commit by itself.
func (s *session) runAuthors(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink) (count int64, err error) {
	isQuery := statement.Kind() == sqldb.Query
	commits := !s.open || statement.Ends || statement.Defines && s.engine.Swap != ""
	// Parts share a transaction. A query writes only through a function, which is not worth a doubt that nothing can lift.
	if !commits || statement.Parts != nil || isQuery && !s.canStop() {
		return s.run(ctx, statement, sink, -1)
	}
	err = s.committing(ctx, func(ctx context.Context) (err error) {
		count, err = s.run(ctx, statement, sink, -1)
		return err
	})
	if err == nil && ctx.Err() != nil && (isQuery || statement.Verb == "DO") {
		return 0, context.Cause(ctx) // some functions, such as SLEEP, take being stopped for their end
	}
	return count, err
}

func (s *session) FirstRow(ctx context.Context, query sqldb.Statement, sink sqldb.RowSink) (bool, error) {
	if s.engine.Direct != nil {
		unlock, err := s.excludeWriters(ctx, query.(*sqltext.Statement))
		defer unlock()
		if err != nil {
			return false, err
		}
	}
	if err := s.send(ctx, s.engine.OneRow); err != nil {
		return false, err
	}
	count, err := s.run(ctx, query.(*sqltext.Statement), sink, 1)
	if direct := s.engine.Direct; direct != nil && direct.Locked(err) {
		s.log.Printf("The row is locked by a transaction that has not ended.")
		return false, nil
	} else if err != nil {
		return false, err
	}
	return count > 0, s.send(ctx, s.engine.AllRows)
}

// run runs a statement, and reads at most limit rows of its result unless that is -1.
func (s *session) run(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink, limit int64) (count int64, err error) {
	err = s.observe(ctx, statement, func() (err error) {
		if statement.Parts != nil {
			count, err = s.execAll(ctx, statement.Parts)
			return err
		} else if statement.Changes || s.engine.Direct != nil && statement.Kind() != sqldb.Query {
			count, err = s.exec(ctx, statement.SQL)
			return err
		}
		return s.query(ctx, statement.SQL, func(rows *result) error {
			count = rows.drain(sink, limit)
			return nil
		})
	})
	return count, err
}

// observe gives the work of a statement a span, and its error a place.
func (s *session) observe(ctx context.Context, statement *sqltext.Statement, work func() error) error {
	if statement.HasValues {
		if err := s.checkLexing(ctx); err != nil {
			return err
		}
	}
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(tracerName).Start(ctx, statement.Verb,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(semconv.DBSystemNameKey.String(s.engine.System), semconv.DBOperationName(statement.Verb),
			semconv.DBQueryText(fmt.Sprintf("%.4096s", telemetry.Redact(ctx, statement.Redacted)))))
	defer span.End()
	err := work()
	if err != nil {
		span.SetStatus(codes.Error, "") // the error's text may quote a value
		if place := statement.Place(); place != "" {
			err = fmt.Errorf("%s: %w", place, err)
		}
	}
	return err
}

func (s *session) checkLexing(ctx context.Context) error {
	if !s.ranAuthorSQL || s.engine.LexingChanged == "" {
		return nil
	}
	changed, err := s.lookUpOne(ctx, s.engine.LexingChanged)
	if changed != "" {
		return fault.Permanent(errors.New("values cannot be placed safely after a statement has changed the character set or the meaning of quotes"))
	}
	return err
}
