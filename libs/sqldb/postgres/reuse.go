package postgres

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// watchClient has the server stop a statement whose worker has died.
	watchClient = "SET client_connection_check_interval = '2s'"
	// trustTime is how long a silent connection counts as alive. A network may drop one without a word.
	trustTime = time.Second
)

// greet proves that the connection is alive, and has the server watch it.
func (s *session) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := s.send(ctx, watchClient)
	if s.watched = err == nil; hasCode(err, undefinedObject, invalidParameterValue) {
		return nil // servers before version 14, or on Windows, lack the setting
	}
	return err
}

// beginReset asks the server to drop all that the task left. As with a disconnection, the task does not wait for that.
func (s *session) beginReset() error {
	wire := s.conn.Frontend()
	wire.SendQuery(&pgproto3.Query{String: "DISCARD ALL"})
	if s.unanswered, s.resetAt = 1, time.Now(); s.watched {
		wire.SendQuery(&pgproto3.Query{String: watchClient})
		s.unanswered++
	}
	return wire.Flush()
}

func (s *session) finishReset(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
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
