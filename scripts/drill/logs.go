package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// maxUnsent is how long before its worker was killed a command may have ended, and yet have no log.
// It allows for NATS to elect a leader.
const maxUnsent = 10 * time.Second

type command struct{ Started, Ended time.Time }

// verifyLogs allows a log to be lost only with its worker's last seconds.
func (l *load) verifyLogs(ctx context.Context) error {
	const succeeded = " FROM sluice.tasks t WHERE task = 'shell' AND state = 'success'"
	kills := l.services["script-runner"][0].kills
	var all, lost int
	err := await(ctx, "the logs are stored", func(ctx context.Context) error {
		rows, _ := l.state.Query(ctx, "SELECT started_at, ended_at"+succeeded+" AND NOT EXISTS (SELECT FROM sluice.logs g WHERE g.run = t.run AND g.task = t.task) ORDER BY 1")
		commands, err := pgx.CollectRows(rows, pgx.RowToStructByPos[command])
		if err != nil {
			return err
		}
		lost = len(commands)
		unexplained := slices.DeleteFunc(commands, func(c command) bool {
			return slices.ContainsFunc(kills, func(kill time.Time) bool { return kill.After(c.Started) && kill.Sub(c.Ended) <= maxUnsent })
		})
		if len(unexplained) > 0 {
			return fmt.Errorf("%d are lost although their worker lived on, the first from %.1fs", len(unexplained), unexplained[0].Started.Sub(l.began).Seconds())
		}
		return l.state.QueryRow(ctx, "SELECT count(*)"+succeeded).Scan(&all)
	})
	if err != nil {
		return err
	}
	l.printf("%d shell commands succeeded. %d have no log, all from the last %s of a worker that was killed", all, lost, maxUnsent)
	return l.awaitEmpty(ctx, "SLUICE_LOGS")
}
