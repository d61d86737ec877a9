package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// sessionSettings make each query's plan independent of the tables' statistics. Every query here
// is written for an index, but a plan that was cached while a table was empty would scan it.
// Whatever the server's defaults, commits wait for the disk, and a statement that follows a lock sees what its last holder wrote.
const sessionSettings = `
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
	SET default_transaction_isolation = 'read committed';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

const hasSettings = `
	NOT (current_setting('enable_seqscan')::bool OR current_setting('enable_bitmapscan')::bool OR current_setting('jit')::bool)
	AND current_setting('plan_cache_mode') = 'force_generic_plan' AND current_setting('synchronous_commit') <> 'off'
	AND current_setting('default_transaction_isolation') = 'read committed'`

var errPooled = errors.New("SLUICE_DATABASE_URL names a connection pooler, which keeps no session settings, so Sluice's role needs them: " +
	"ALTER ROLE … SET enable_seqscan = off, and likewise enable_bitmapscan = off, jit = off, plan_cache_mode = force_generic_plan, " +
	"default_transaction_isolation = 'read committed' and synchronous_commit = on; then have the pooler reconnect")

// prepareSession sets nothing behind a pooler, where it would hold for some transactions and reach
// other clients' too. A pooler shows itself by announcing a process id that is not the server's.
func prepareSession(ctx context.Context, conn *pgx.Conn) error {
	var pid uint32
	var set bool
	err := conn.QueryRow(ctx, "SELECT pg_backend_pid(), "+hasSettings, pgx.QueryExecModeSimpleProtocol).Scan(&pid, &set)
	switch {
	case err != nil || set:
		return err
	case pid != conn.PgConn().PID():
		return errPooled
	default:
		return conn.PgConn().Exec(ctx, sessionSettings).Close()
	}
}
