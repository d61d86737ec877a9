package store

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// readOnlyTransaction is the SQLSTATE of a write that a read-only database refuses.
const readOnlyTransaction = "25006"

var errConnectionLost = errors.New("lost the connection to Postgres")

// Unavailable reports whether err means that the database is away, so that waiting may help.
func Unavailable(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connectionException, insufficientResources, operatorIntervention = "08", "53", "57"
		class := refusal.Code[:2]
		return class == connectionException || class == insufficientResources || class == operatorIntervention || refusal.Code == readOnlyTransaction
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	// Migrations go through database/sql, which has its own errors for this.
	lost := errors.Is(err, errConnectionLost) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
	return unreachable || lost || pgconn.Timeout(err) || pgconn.SafeToRetry(err)
}

// A wire is a connection to Postgres whose errors say so. Bare, they look like those of any other server.
type wire struct {
	in  io.Reader
	out io.Writer
}

func newFrontend(in io.Reader, out io.Writer) *pgproto3.Frontend {
	w := wire{in, out}
	return pgproto3.NewFrontend(w, w)
}

func (w wire) Read(p []byte) (int, error) {
	n, err := w.in.Read(p)
	return n, asConnectionLost(err)
}

func (w wire) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	return n, asConnectionLost(err)
}

func asConnectionLost(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF):
		return errConnectionLost
	default:
		return fmt.Errorf("%w: %w", errConnectionLost, err)
	}
}
