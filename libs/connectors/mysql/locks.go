package mysql

import (
	"context"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/stdsql"
)

// Lock takes a named lock, which outlasts the commit that DDL makes.
func (s *session) Lock(ctx context.Context, key string, table sqltext.Name) error {
	name := s.syntax.String("sluice " + stdsql.LockDigest(key))
	s.Afterwards("DO RELEASE_LOCK(" + name + ")")
	for {
		granted, err := s.Value(ctx, "SELECT GET_LOCK("+name+", 1)")
		switch {
		case err != nil:
			return err
		case granted == "1":
			s.Log().DoneWaiting()
			return nil
		case granted != "0":
			return fmt.Errorf("the server refused a lock on %s", table)
		}
		holder, err := s.Value(ctx, "SELECT "+sessionOf("IS_USED_LOCK("+name+")"))
		if err != nil {
			return err
		}
		if holder != "" {
			s.Log().Waiting(fmt.Sprintf("the lock on table %s, held by %s", s.syntax.Table(table), holder))
		}
	}
}

// sessionOf is an expression that describes the session with some id. Its account and host are shown only to some.
func sessionOf(id string) string {
	return "CONCAT('session ', " + id + ", COALESCE((SELECT CONCAT(' (', user, '@', host, ')') FROM information_schema.processlist WHERE id = " + id + "), ''))"
}

// blockers returns the queries that find what a session waits for. The last lists all
// who may hold a table's lock, since only performance_schema knows which does.
func blockers(id string) []string {
	holder := sessionOf("blocking_pid")
	return []string{
		"SELECT CONCAT('a lock on a row of ', locked_table, ', held by ', " + holder + ") FROM sys.innodb_lock_waits WHERE waiting_pid = " + id,
		"SELECT CONCAT('a lock on table ', object_name, ', held by ', " + holder + ") FROM sys.schema_table_lock_waits WHERE waiting_pid = " + id + " AND blocking_pid <> " + id,
		`SELECT CONCAT('a lock on a table, held by another session', COALESCE((
				SELECT CONCAT(': one of ', GROUP_CONCAT('session ', p.id, ' (', p.user, '@', p.host, ')' ORDER BY p.id SEPARATOR ', '))
				FROM information_schema.processlist p
				WHERE p.id NOT IN (w.id, CONNECTION_ID()) AND p.db = w.db AND COALESCE(p.state, '') NOT LIKE 'Waiting for table%lock'), ''))
			FROM information_schema.processlist w WHERE w.state LIKE 'Waiting for table%lock' AND w.id = ` + id,
	}
}
