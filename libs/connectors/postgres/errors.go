package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// SQLSTATE codes, and the two-character classes that they start with.
const (
	notSupportedClass   = "0A"
	dataClass           = "22"
	constraintClass     = "23"
	authorizationClass  = "28"
	syntaxOrAccessClass = "42"

	invalidParameterValue = "22023"
	uniqueViolation       = "23505"
	activeTransaction     = "25001"
	dependentObjects      = "2BP01"
	unknownDatabase       = "3D000"
	insufficientPrivilege = "42501"
	syntaxError           = "42601"
	duplicateColumn       = "42701"
	undefinedObject       = "42704"
	duplicateObject       = "42710"
	undefinedFunction     = "42883"
	duplicateSchema       = "42P06"
	duplicateTable        = "42P07"
	tooManyConnections    = "53300"
	lockNotAvailable      = "55P03"
	adminShutdown         = "57P01"
	crashShutdown         = "57P02"
	cannotConnectNow      = "57P03"
)

// hasCode reports whether the server sent err with one of the codes or classes.
func hasCode(err error, codes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(server.Code, code) })
}

func isRefusedLogin(code string) bool {
	return strings.HasPrefix(code, authorizationClass) || code == unknownDatabase || code == insufficientPrivilege
}

// outcomeUnknown reports whether a statement that commits may have done so
// before it failed: it was sent, and the server did not plainly refuse it.
func outcomeUnknown(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.SeverityUnlocalized != "ERROR"
	}
	return !pgconn.SafeToRetry(err)
}

func (s *session) unknownOutcome(err error) error {
	return fault.OutcomeUnknown(markOutage(fmt.Errorf("connection %q was lost before the commit was confirmed: %w", s.target.ID, err)))
}

// isDown reports whether an error may come from a server that is restarting.
func isDown(err error) bool {
	if errors.As(err, new(*pgconn.PgError)) {
		return hasCode(err, adminShutdown, crashShutdown, cannotConnectNow)
	}
	return sqldb.IsNetworkFailure(err) || errors.Is(err, pgconn.ErrConnClosed)
}

func markOutage(err error) error {
	if isDown(err) {
		return fault.Disconnected(err)
	}
	return err
}

// serverError is the server's error, worded for the author of a task.
type serverError struct {
	text  string
	cause *pgconn.PgError
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return e.cause }

// explain describes an error of the driver's for the author of a task.
func (s *session) explain(ctx context.Context, err error) error {
	server, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("the statement was stopped: %w", context.Cause(ctx))
	case !fromServer || server.SeverityUnlocalized != "ERROR":
		return markOutage(fmt.Errorf("connection %q: %w", s.target.ID, err))
	}
	return &serverError{text: word(server), cause: server}
}

// place says where in the author's SQL the server found fault with a form of a statement
// or, if the server does not say, where the statement starts.
func place(err error, statement *sqltext.Statement, form *sqltext.Form) error {
	refusal, ok := errors.AsType[*serverError](err)
	if !ok || statement.Place() == "" {
		return err
	}
	server := refusal.cause
	where := statement.Place()
	atValue := false
	if server.Position > 0 {
		where, atValue = statement.PlaceOf(form, offsetOf(form.SQL, server.Position))
	}
	advice := ""
	switch {
	case server.Code == syntaxError && atValue:
		advice = "; " + sqltext.NameHint
	case server.Code == activeTransaction:
		advice = "; run it in a `sql` task with `autocommit: true`"
	case server.Code == undefinedFunction && strings.Contains(server.Message, " == "):
		advice = "; PostgreSQL compares with =, not =="
	}
	return fmt.Errorf("%s: %w%s", where, err, advice)
}

// offsetOf turns the server's position, in characters from 1, into bytes.
func offsetOf(sql string, position int32) int {
	for offset := range sql {
		position--
		if position == 0 {
			return offset
		}
	}
	return len(sql)
}
