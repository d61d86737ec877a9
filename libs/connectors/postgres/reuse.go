package postgres

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// trustTime is how long a silent connection counts as alive. A network may drop one without a word.
const trustTime = time.Second

// keepAlive has the server end a session, and so free its locks, once its executor's host has vanished.
// The last setting covers what the server has sent and never had acknowledged.
var keepAlive = fmt.Sprintf("SET tcp_keepalives_idle = %.0f; SET tcp_keepalives_interval = %.0f; SET tcp_keepalives_count = %d; SET tcp_user_timeout = %d",
	sqldb.KeepAlive.Idle.Seconds(), sqldb.KeepAlive.Interval.Seconds(), sqldb.KeepAlive.Count, sqldb.KeepAliveLimit.Milliseconds())

// watchClient also has the server stop a statement whose executor has gone.
var watchClient = keepAlive + "; SET client_connection_check_interval = '2s'"

// greet proves that the connection is alive, and has the server watch it as closely as it can.
func (s *session) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// Servers before version 14, or on Windows, lack some of the settings.
	for _, s.watch = range []string{watchClient, keepAlive} {
		if err := s.send(ctx, s.watch); !hasCode(err, undefinedObject, invalidParameterValue, notSupportedClass) {
			return err
		}
	}
	s.watch = ""
	return nil
}

// allowSlowReading lifts tcp_user_timeout, which also ends a session whose client leaves its rows
// unread for that long, as a copy does while its target is busy. It stays for a transaction, which may hold locks.
func (s *session) allowSlowReading(ctx context.Context) error {
	if s.watch == "" || s.InTransaction() {
		return nil
	}
	return s.send(ctx, "SET tcp_user_timeout = 0")
}

// beginReset asks the server to drop all that the task left. As with a disconnection, the task does not wait for that.
func (s *session) beginReset() error {
	wire := s.conn.Frontend()
	wire.SendQuery(&pgproto3.Query{String: "DISCARD ALL"})
	s.unanswered = 1
	s.resetAt = time.Now()
	for _, settings := range []string{s.pins, s.watch} {
		if settings != "" {
			wire.SendQuery(&pgproto3.Query{String: settings})
			s.unanswered++
		}
	}
	return wire.Flush()
}

func (s *session) finishReset(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for s.unanswered > 0 {
		message, err := s.conn.ReceiveMessage(ctx)
		switch message := message.(type) {
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			s.unanswered--
		}
		if err != nil {
			s.unanswered = 0
			return err
		}
	}
	return nil
}

// resume returns nil if an idle session is clean and alive. A statement sent to a dead one would have an unknown outcome.
func (s *session) resume(ctx context.Context) error {
	if err := s.finishReset(ctx); err != nil || time.Since(s.resetAt) < trustTime && s.silent() {
		return err
	}
	return s.greet(ctx)
}

// silent reports, without waiting, that the server has neither said more nor hung up.
func (s *session) silent() (silent bool) {
	socket, ok := underTLS(s.conn.Conn()).(syscall.Conn)
	if !ok || s.conn.Frontend().ReadBufferLen() > 0 {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
		silent = errors.Is(err, syscall.EAGAIN)
	}) == nil && silent
}
