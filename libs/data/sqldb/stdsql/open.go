package stdsql

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

// A Link is a connection that serves one session, and the means to open more to the same server.
type Link struct {
	DB   *sql.DB
	Conn *sql.Conn
}

// Connect opens a link. An error of open's is permanent, and must not quote the password.
func Connect(ctx context.Context, target connection.Connection, open func(connection.Connection) (*sql.DB, error)) (Link, error) {
	db, err := open(target)
	if err != nil {
		return Link{}, fault.Permanent(err)
	}
	db.SetMaxIdleConns(0) // the connections that kill or watch the session are not kept
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close()
		return Link{}, err
	}
	return Link{DB: db, Conn: conn}, nil
}

// HangUp closes the link, which rolls back.
func (l Link) HangUp() {
	_ = l.Conn.Close()
	_ = l.DB.Close()
}

// A LoginJudge tells apart the ways in which opening a session fails.
type LoginJudge interface {
	// IsRefusal reports whether the failure would recur, as a wrong password does.
	IsRefusal(err error) bool
	IsDown(err error) bool
}

// OpenError gives an error the form that [sqldb.Dialect] promises for Open.
func OpenError(ctx context.Context, target connection.Connection, judge LoginJudge, err error) error {
	if judge.IsRefusal(err) {
		return fault.Permanent(fmt.Errorf("connection %q: the database refused the login: %w", target.ID, err))
	}
	if fault.IsOutage(err) {
		return err
	}
	err = fmt.Errorf("connection %q: %w", target.ID, err)
	isDown := sqldb.IsNetworkFailure(err) || judge.IsDown(err)
	if ctx.Err() == nil && isDown {
		return fault.Unreachable(err)
	}
	return err
}

// WatchLocks has the log name the holder of whatever lock the session waits for, until stop is called. Of
// the queries, which run on another connection, the first to give a row describes that lock and its holder.
func (l Link) WatchLocks(ctx context.Context, target connection.Connection, log sqldb.Log, queries ...string) (stop func()) {
	return sqldb.WatchLocks(ctx, target, log, func(ctx context.Context) (lock string, _ error) {
		conn, err := l.DB.Conn(ctx)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		for _, query := range queries {
			// One that finds nothing, or that the account may not run, leaves it to the next.
			err := conn.QueryRowContext(ctx, query).Scan(&lock)
			if err == nil {
				return lock, nil
			}
		}
		return "", ctx.Err()
	})
}
