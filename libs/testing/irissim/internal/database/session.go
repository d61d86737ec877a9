package database

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"github.com/sluice-workflows/sluice/libs/connectors/iris/wire"
)

// A Session is one connection's use of the database. It is not safe for concurrent use.
type Session struct {
	// Autocommit, if false, has each write begin a transaction.
	Autocommit bool

	db      *Database
	process int
	user    string

	lockTimeout   time.Duration
	readCommitted bool
	inTransaction bool
	changes       []change
	savepoints    map[string]int
	lastIdentity  any
	// compiled is the plan that SQLite holds as prepared. One is enough for a batch.
	compiled *plan
	prepared driver.Stmt
}

// Open starts a session, which waits for a lock for at most lockTimeout.
func (d *Database) Open(process int, user string, lockTimeout time.Duration) *Session {
	return &Session{Autocommit: true, db: d, process: process, user: user, lockTimeout: lockTimeout}
}

// A Statement has been checked against the catalog, and is checked again if that changes.
type Statement struct {
	sql string
	// samples are values that say what type a parameter has, where its place does not.
	samples []any
	*plan
}

// Columns describes a query's result, and is empty for any other statement.
func (s *Statement) Columns() []wire.Column {
	return mapped(s.outputs, func(e expr) wire.Column {
		c := wire.Column{Name: e.name, Shape: e.shape()}
		if e.table != nil {
			c.Table = e.table.name
			c.Schema = e.table.schema
			c.Identity = e.identity
		}
		return c
	})
}

// Parameters describes the statement's parameters.
func (s *Statement) Parameters() []wire.Shape { return mapped(s.parameters, sqlType.shape) }

// Prepare reads a statement. The samples may be nil.
func (s *Session) Prepare(sql string, samples []any) (*Statement, *Error) {
	statement := &Statement{sql: sql, samples: samples}
	return statement, s.alone(func() { s.translate(statement) })
}

func (s *Session) alone(work func()) *Error {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	s.db.session = s
	return attempt(work)
}

// patiently repeats work, which must leave nothing behind when it fails, while it meets a lock.
func (s *Session) patiently(ctx context.Context, statement *Statement, work func()) *Error {
	var timeout <-chan time.Time
	for {
		var released chan struct{}
		failure := s.alone(func() {
			released = s.db.released
			interrupted(ctx)
			if statement.version != s.db.version {
				s.translate(statement)
			}
			s.db.plan = statement.plan
			work()
		})
		if failure == nil || failure.Code != -110 && failure.Code != -114 {
			return failure
		} else if timeout == nil {
			timeout = time.After(*cmp.Or(statement.wait, &s.lockTimeout))
		}
		select {
		case <-released:
		case <-ctx.Done():
		case <-timeout:
			return failure
		}
	}
}

// bind returns SQLite's statement for a plan, and its arguments.
func (s *Session) bind(p *plan, values []any) (driver.Stmt, []driver.NamedValue) {
	if len(values) != len(p.parameters) {
		refuse(-400, "The statement has %d parameters, but was sent %d values", len(p.parameters), len(values))
	} else if p.informs {
		s.db.describe()
	}
	if s.compiled != p {
		s.forget()
		prepared, err := s.db.conn.Prepare(p.sql)
		s.db.check(context.Background(), err, p.verb)
		s.compiled = p
		s.prepared = prepared
	}
	args := named(values)
	for i, value := range values {
		if number, ok := value.(wire.Decimal); ok {
			args[i].Value = number.Format(0)
		}
		if convert := p.binders[i]; convert != nil {
			args[i].Value = convert([]driver.Value{args[i].Value})
		}
	}
	return s.prepared, args
}

func (s *Session) forget() {
	if s.compiled != nil {
		_ = s.prepared.Close()
		s.compiled = nil
	}
}

// A Sink takes a whole result.
type Sink interface {
	// Reset drops the rows so far, as the query is about to start.
	Reset()
	// Row takes nil, string, []byte, int64 and float64 values, and reports whether it wants more.
	Row(values []driver.Value) bool
}

// Query runs a statement that has Columns.
func (s *Session) Query(ctx context.Context, statement *Statement, values []any, sink Sink) *Error {
	width := len(statement.outputs)
	return s.patiently(ctx, statement, func() {
		sink.Reset()
		if len(statement.outputs) != width {
			refuse(-404, "The table has changed since the query was prepared")
		}
		prepared, args := s.bind(statement.plan, values)
		rows, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, args)
		s.db.check(ctx, err, "SELECT")
		defer rows.Close()
		row := make([]driver.Value, width+len(statement.locked))
		for err = rows.Next(row); err == nil; err = rows.Next(row) {
			interrupted(ctx)
			for i, t := range statement.locked {
				if id, ok := row[width+i].(int64); ok && s.readCommitted && (s.isNot(t.escalated) || s.isNot(t.rows[id])) {
					refuse(-114, "Unable to acquire shared lock on table %s for RowID value: %d", t.tableName, id)
				}
			}
			if !sink.Row(row[:width]) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			s.db.check(ctx, err, "SELECT")
		}
	})
}

// Update runs any other statement, all or nothing, and returns how many rows it changed.
func (s *Session) Update(ctx context.Context, statement *Statement, values []any) (count int64, _ *Error) {
	failure := s.patiently(ctx, statement, func() {
		if statement.action != nil {
			statement.action()
		} else {
			count = s.write(ctx, statement.plan, values)
		}
	})
	return count, failure
}

func (s *Session) write(ctx context.Context, p *plan, values []any) (count int64) {
	s.inTransaction = s.inTransaction || !s.Autocommit
	before := len(s.changes)
	failure := attempt(func() {
		prepared, args := s.bind(p, values)
		if p.brief {
			ctx = context.WithoutCancel(ctx) // which spares the watching of it
		}
		result, err := prepared.(driver.StmtExecContext).ExecContext(ctx, args)
		s.db.check(ctx, err, p.verb)
		count, _ = result.RowsAffected()
	})
	if failure == nil {
		return count
	}
	s.changes = s.changes[:before] // SQLite has undone them
	if (failure.Code == -119 || failure.Code == -120) && p.target.hasOtherWriter(s) {
		refuse(-110, "Unable to acquire lock on a unique value of table '%s'", p.target.tableName) // whose row may yet be rolled back
	}
	panic(failure)
}

// Commit ends a transaction, if one is open.
func (s *Session) Commit() *Error { return s.alone(s.end) }

// Rollback undoes a transaction, if one is open.
func (s *Session) Rollback() *Error { return s.alone(s.rollBack) }

func (s *Session) rollBack() {
	defer s.end()
	s.undo(0)
}

// Close rolls back, and gives up every lock.
func (s *Session) Close() {
	_ = s.alone(func() {
		s.forget()
		for _, t := range s.db.tables {
			if t.holder == s {
				t.holder = nil
				t.held = 0
			}
		}
		s.rollBack()
	})
}

// InTransaction reports whether a transaction is open.
func (s *Session) InTransaction() bool { return s.inTransaction }

// ChangesRows reports whether the statement is an INSERT, UPDATE or DELETE.
func (s *Statement) ChangesRows() bool { return s.action == nil && s.target != nil }
