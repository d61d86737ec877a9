package stdsql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/connection"
	"github.com/sluice-workflows/sluice/libs/sqldb"
	"github.com/sluice-workflows/sluice/libs/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/telemetry"
	"github.com/sluice-workflows/sluice/libs/worker"
)

const (
	// patience bounds the wait for housekeeping after the task's context has ended.
	patience   = 5 * time.Second
	tracerName = "github.com/sluice-workflows/sluice/libs/sqldb/stdsql"
)

// session implements [sqldb.Session].
type session struct {
	engine    *Engine
	target    connection.Connection
	log       sqldb.Log
	db        *sql.DB
	conn      *sql.Conn
	id        string // for Kill
	interrupt func()
	tx        *sql.Tx // if the driver has begun one
	// giveBack returns a connection to its Pool. spoiled says that it may carry something over.
	giveBack func(clean bool)
	spoiled  bool

	// managed says that a Transaction is running, and open that the server has one.
	managed, open bool
	claimed       bool
	ranAuthorSQL  bool
	// undo has what a rollback leaves to do, where DDL commits.
	undo []string
	// after and then unlock follow a Transaction, however it ends.
	after  []string
	unlock string
}

// Open implements [sqldb.Dialect]. Only a Pool reuses connections.
func (e *Engine) Open(ctx context.Context, target connection.Connection, log sqldb.Log) (_ sqldb.Session, err error) {
	s := &session{engine: e, target: target, log: log}
	if e.Pool != nil {
		s.conn, s.giveBack, err = e.Pool.Borrow(ctx, target, log)
	} else if s.db, err = e.Connect(target); err != nil {
		return nil, worker.Permanent(fmt.Errorf("connection %q: %w", target.ID, err))
	} else if s.conn, err = s.db.Conn(ctx); err == nil {
		err = s.send(ctx, e.Greeting)
	}
	if err == nil && e.SessionID != "" {
		s.id, err = s.lookUpOne(ctx, e.SessionID)
	}
	if err == nil && e.Interrupter != nil {
		s.interrupt, err = e.Interrupter(s.conn)
	}
	if err == nil {
		return s, nil
	}
	s.Close(ctx)
	if e.Refused(err) {
		return nil, worker.Permanent(fmt.Errorf("connection %q: the database refused the login: %w", target.ID, err))
	}
	return nil, fmt.Errorf("connection %q: %w", target.ID, err)
}

// Close hangs up, which rolls back. A driver that only hangs up on a cancelled statement
// leaves it running, so the session is then killed from another connection.
func (s *session) Close(ctx context.Context) {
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
	if ctx.Err() != nil && s.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		s.db.SetMaxIdleConns(0)
		_, _ = s.db.ExecContext(ctx, fill(s.engine.Kill, s.id)) // it fails if the session has ended
	}
	_ = s.db.Close()
}

func (s *session) Parse(source *sqldb.Source) ([]sqldb.Statement, error) {
	parsed, err := s.engine.Parse(source)
	statements := make([]sqldb.Statement, len(parsed))
	for i, statement := range parsed {
		statements[i] = statement
	}
	return statements, err
}

func (s *session) ParseCondition(source *sqldb.Source) (sqldb.Statement, error) {
	return s.engine.ParseCondition(source)
}

func (s *session) WholeTable(text string) (sqldb.Statement, error) {
	name, err := s.engine.ParseName(text)
	if err != nil {
		return nil, err
	}
	return s.engine.Own("SELECT * FROM " + s.engine.Table(name)), nil
}

func (s *session) Run(ctx context.Context, parsed sqldb.Statement, sink sqldb.RowSink) (int64, error) {
	statement := parsed.(*sqltext.Statement)
	if s.claimed && (statement.Defines && s.engine.Swap != "" || s.keepsApart(statement)) {
		return 0, worker.Permanent(fmt.Errorf("%s: this database commits on %s, so it cannot be part of a task with exactly_once", statement.Place(), statement.Verb))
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
	count, err := s.run(ctx, statement, sink, -1)
	if s.ranAuthorSQL = true; err == nil && (statement.Begins || statement.Ends) {
		s.open = statement.Begins
	} else if err == nil && !s.managed && !s.open && s.engine.Uncommitted != "" && (statement.Defines || statement.Verb == "SET") {
		var found string
		found, err = s.lookUpOne(ctx, s.engine.Uncommitted)
		s.open = found != ""
	}
	return count, err
}

func (s *session) FirstRow(ctx context.Context, query sqldb.Statement, sink sqldb.RowSink) (bool, error) {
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

func (s *session) Read(ctx context.Context, query sqldb.Statement, consume func([]sqldb.Column, sqldb.Rows) error) error {
	statement := query.(*sqltext.Statement)
	var refusal error // the consumer's, which is not the query's fault
	err := s.observe(ctx, statement, func() error {
		reading, stop := context.WithCancel(ctx)
		defer stop()
		return s.query(reading, statement.SQL, func(rows *result) error {
			if refusal = consume(rows.describe(), rows); refusal != nil {
				stop() // or closing the result would read the rest of it
			}
			return nil
		})
	})
	if refusal != nil {
		return refusal
	}
	return err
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
		return worker.Permanent(errors.New("values cannot be placed safely after a statement has changed the character set or the meaning of quotes"))
	}
	return err
}

// persist repeats a call that met a lock, which the driver has by then waited on for a moment.
// It does not within the author's own transaction, where two could wait for each other.
func (s *session) persist(ctx context.Context, call func() error) error {
	err := call()
	for err != nil && ctx.Err() == nil && s.engine.Busy != nil && s.engine.Busy(err) && (s.managed || !s.open) {
		err = call()
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

func (s *session) exec(ctx context.Context, sql string, args ...any) (count int64, _ error) {
	err := s.persist(ctx, func() error {
		result, err := s.conn.ExecContext(ctx, sql, args...)
		if err == nil {
			count, err = result.RowsAffected()
		}
		return err
	})
	return count, err
}

// send runs statements of Sluice's own, and passes over empty ones.
func (s *session) send(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if sql == "" {
			continue
		}
		if _, err := s.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// query gives the first result of some SQL to read.
func (s *session) query(ctx context.Context, query string, read func(*result) error) error {
	var rows *sql.Rows
	if err := s.persist(ctx, func() (err error) {
		rows, err = s.conn.QueryContext(ctx, query)
		return err
	}); err != nil {
		return err
	}
	defer rows.Close()
	if s.interrupt != nil {
		done := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			s.interrupt()
			close(done)
		})
		defer func() {
			if !stop() {
				<-done // so that it cannot reach a later statement, or a closed connection
			}
		}()
	}
	result, err := newResult(s.engine, rows)
	if err == nil {
		err = read(result)
	}
	if err != nil {
		return err
	}
	for rows.NextResultSet() { // a later statement of a batch may yet fail
		for rows.Next() {
			continue
		}
	}
	return errors.Join(result.Err(), rows.Close())
}

// lookUp runs a small query of Sluice's own. A NULL comes back as "".
func (s *session) lookUp(ctx context.Context, query string) (found [][]string, _ error) {
	err := s.query(ctx, query, func(rows *result) error {
		for rows.Next() {
			row := make([]string, len(rows.values))
			for i, value := range rows.values {
				row[i] = string(value)
			}
			found = append(found, row)
		}
		return nil
	})
	return found, err
}

// lookUpOne returns the first value of a query's first row, or "".
func (s *session) lookUpOne(ctx context.Context, query string) (string, error) {
	rows, err := s.lookUp(ctx, query)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return rows[0][0], nil
}

// catalog runs one of the [Catalog]'s queries.
func (s *session) catalog(ctx context.Context, query string, name sqltext.Name) ([][]string, error) {
	return s.lookUp(ctx, fill(query, s.engine.String(name.Schema), s.engine.String(name.Table)))
}
