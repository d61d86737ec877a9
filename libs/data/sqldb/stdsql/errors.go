package stdsql

import (
	"context"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// serverError is a server's answer, with a mark on the values that it quotes.
type serverError struct {
	text  string
	cause error
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return e.cause }

// explain words an error of the driver's for the author of a task.
func (s *session) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.engine.isDown(err):
		return fault.Disconnected(fmt.Errorf("connection %q: %w", s.target.ID, err))
	}
	if text, fromServer := s.engine.Word(err); fromServer {
		return &serverError{text: text, cause: err}
	}
	return err
}

func (e *Engine) isDown(err error) bool {
	return sqldb.IsNetworkFailure(err) || e.Down != nil && e.Down(err)
}
