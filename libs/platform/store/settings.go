package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Sluice relies on two of PostgreSQL's defaults: a commit waits for the disk, and a statement that follows a lock sees
// what the lock's last holder wrote.
const (
	hasSafeSettings = "current_setting('synchronous_commit') <> 'off' AND current_setting('default_transaction_isolation') = 'read committed'"
	setSafeSettings = `SET default_transaction_isolation = 'read committed';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

var errUnsafeBehindPooler = errors.New("SLUICE_DATABASE_URL names a connection pooler, which keeps no session settings, " +
	"and the database has changed one of two defaults that Sluice relies on; run ALTER ROLE … SET synchronous_commit = on " +
	"and ALTER ROLE … SET default_transaction_isolation = 'read committed', then have the pooler reconnect")

// prepareSession puts those defaults back where the database has others. Behind a pooler that would hold for only some
// transactions, and reach other clients' too. A pooler shows itself by announcing a process id that is not the server's.
func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	var pid uint32
	var isSafe bool
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid(), "+hasSafeSettings, pgx.QueryExecModeSimpleProtocol).Scan(&pid, &isSafe)
	switch {
	case err != nil || isSafe:
		return err
	case pid != conn.PgConn().PID():
		return errUnsafeBehindPooler
	default:
		return conn.PgConn().Exec(ctx, setSafeSettings).Close()
	}
}
