package postgres

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// holder describes the session of a row of pg_stat_activity. The server shows where another role's is, and since when, only to some.
const holder = `', held by session ' || a.pid || ' (' || concat_ws(', ',
	nullif(a.application_name, ''), 'user ' || a.usename, 'from ' || pg_catalog.host(a.client_addr),
	'in a transaction since ' || pg_catalog.to_char(a.xact_start AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"')) || ')'`

const tableLockKey = "pg_catalog.hashtextextended($1, 0)"

// Lock waits for an advisory lock. watchLocks names the holder of one that lasts, so the short waits among
// many small loads cost nothing more. Under max_connections it has no way to, and Lock does.
func (s *session) Lock(ctx context.Context, key string, table sqltext.Name) error {
	key = "sluice " + key
	tried, err := s.lookUp(ctx, "SELECT pg_catalog.pg_try_advisory_xact_lock("+tableLockKey+")", key)
	if err != nil || tried[0][0] == "t" {
		return err
	}
	what := "the lock on table " + table.String()
	if s.target.MaxConnections() > 0 {
		if err := s.logHolder(ctx, key, what); err != nil {
			return err
		}
	}
	s.awaitedLock.Store(&what)
	_, err = s.lookUp(ctx, "SELECT pg_catalog.pg_advisory_xact_lock("+tableLockKey+")", key)
	s.awaitedLock.Store(nil)
	if err == nil {
		s.log.DoneWaiting()
	}
	return err
}

func (s *session) logHolder(ctx context.Context, key, what string) error {
	holders, err := s.lookUp(ctx, `SELECT `+holder+` FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND l.granted AND a.datname = pg_catalog.current_database()
		  AND (l.classid::bigint << 32 | l.objid::bigint) = `+tableLockKey, key)
	if len(holders) > 0 {
		s.log.Waiting(what + holders[0][0])
	}
	return err
}

// watchLocks has the log name the holder of whatever lock the session waits for, until it is closed.
func (s *session) watchLocks(ctx context.Context) {
	process := strconv.FormatUint(uint64(s.conn.PID()), 10)
	s.stopWatching = sqldb.WatchLocks(ctx, s.target, s.log, func(ctx context.Context) (string, error) {
		config, err := parseConfig(s.target)
		if err != nil {
			return "", err
		}
		conn, err := pgconn.ConnectConfig(ctx, config)
		if err != nil {
			return "", err
		}
		defer conn.Close(ctx)
		// Of those in its way, one that does not wait itself is the holder.
		result := conn.ExecParams(ctx, `
			SELECT coalesce('a lock on table ' || l.relation::regclass, CASE l.locktype WHEN 'transactionid' THEN 'a lock on a row' ELSE 'a lock' END), `+holder+`
			FROM pg_catalog.pg_locks l JOIN pg_catalog.pg_stat_activity a ON a.pid = ANY (pg_catalog.pg_blocking_pids($1))
			WHERE l.pid = $1 AND NOT l.granted
			ORDER BY pg_catalog.pg_blocking_pids(a.pid) <> '{}', a.pid LIMIT 1`, asBytes([]string{process}), nil, nil, nil).Read()
		if result.Err != nil || len(result.Rows) == 0 {
			return "", result.Err
		}
		what := string(result.Rows[0][0])
		if own := s.awaitedLock.Load(); own != nil {
			what = *own
		}
		return what + string(result.Rows[0][1]), nil
	})
}
