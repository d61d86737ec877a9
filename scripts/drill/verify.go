package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// asked selects the numbered runs of the load.
const asked = " FROM sluice.runs WHERE workflow ~ '^(usual|broad)'"

// A write is one task's, of the run with that number.
type write struct {
	N    int
	Task string
}

// verify waits for the runs to end, and sets what they say against what was written.
func (l *load) verify(ctx context.Context) error {
	if err := l.awaitBacklog(ctx); err != nil {
		return err
	}
	var all, distinct, ended, succeeded, slots, dead int
	err := await(ctx, "all runs have ended", func(ctx context.Context) error {
		err := l.state.QueryRow(ctx, `
			SELECT count(*), count(DISTINCT params), count(ended_at), count(*) FILTER (WHERE state = 'success'),
				(SELECT count(*) FROM sluice.slots), (SELECT count(*) FROM sluice.dead_letters)`+asked,
		).Scan(&all, &distinct, &ended, &succeeded, &slots, &dead)
		hasSettled := distinct >= l.runs && ended >= all && slots == 0 && dead >= int(l.poisons.Load())
		if err == nil && !hasSettled {
			err = fmt.Errorf("%d are lost and %d stuck, %d slots are taken, and there are %d dead letters for %d poison triggers",
				l.runs-distinct, all-ended, slots, dead, l.poisons.Load())
		}
		return err
	})
	if err != nil {
		return err
	}
	l.printf("%d runs were accepted: %d are stored, and %d succeeded. %d poison triggers are dead letters", l.runs, all, succeeded, dead)
	if all != l.runs || succeeded != all {
		rows, _ := l.state.Query(ctx, "SELECT DISTINCT task || ': ' || error FROM sluice.tasks WHERE state = 'failed' AND task NOT IN ('plain', 'shell', 'http') LIMIT 10")
		causes, err := pgx.CollectRows(rows, pgx.RowTo[string])
		return errors.Join(err, fmt.Errorf("runs have failed or were started twice: %q", causes))
	}
	return errors.Join(l.verifyWrites(ctx), l.verifyTicks(ctx), l.verifySync(ctx), l.verifyShutdowns(ctx), l.verifyLogs(ctx))
}

// ended counts the runs that the drill asked for and that have ended.
func (l *load) ended(ctx context.Context) (n int, err error) {
	err = l.state.QueryRow(ctx, "SELECT count(ended_at)"+asked).Scan(&n)
	return n, err
}

// awaitMore returns how many runs have ended, once that is more than before, or all.
func (l *load) awaitMore(ctx context.Context, before int) (now int, err error) {
	err = await(ctx, "another run ends", func(ctx context.Context) (err error) {
		now, err = l.ended(ctx)
		if err == nil && now <= before && now < l.runs {
			err = fmt.Errorf("%d of %d have, and the rest are lost or stuck", now, l.runs)
		}
		return err
	})
	return now, err
}

// awaitBacklog takes as long as runs go on ending, since a slow machine may be far behind.
func (l *load) awaitBacklog(ctx context.Context) (err error) {
	for ended := 0; err == nil && ended < l.runs; time.Sleep(200 * time.Millisecond) {
		ended, err = l.awaitMore(ctx, ended)
	}
	return err
}

// written counts each write, wherever it went.
func (l *load) written(ctx context.Context) (map[write]int, error) {
	counts := map[write]int{}
	rows, _ := l.data.Query(ctx, "SELECT n, task FROM writes")
	var one write
	if _, err := pgx.ForEachRow(rows, []any{&one.N, &one.Task}, func() error {
		counts[one]++
		return nil
	}); err != nil {
		return nil, err
	}
	l.calls.Range(func(number, count any) bool {
		n, _ := strconv.Atoi(number.(string))
		counts[write{n, "http"}] += int(count.(*atomic.Int32).Load())
		return true
	})
	lines, err := os.ReadFile(filepath.Join(l.dir, "shell.txt"))
	for number := range strings.FieldsSeq(string(lines)) {
		n, _ := strconv.Atoi(number)
		counts[write{n, "shell"}]++
	}
	return counts, err
}

func (l *load) verifyWrites(ctx context.Context) error {
	counts, err := l.written(ctx)
	if err != nil {
		return err
	}
	var twice, missing, failed, repeated, loads, loaded int
	for _, count := range counts {
		twice += count - 1
	}
	var one write
	var state string
	var attempts int
	rows, _ := l.state.Query(ctx, `
		SELECT (params::json ->> 'n')::int, CASE task WHEN 'items' THEN chr(97 + item) ELSE task END, t.state, attempt
		FROM sluice.runs JOIN sluice.tasks t ON run = id WHERE task IN ('plain', 'once', 'shell', 'http', 'load') OR task = 'items' AND item >= 0`)
	_, err = pgx.ForEachRow(rows, []any{&one.N, &one.Task, &state, &attempts}, func() error {
		repeated += attempts - 1
		switch {
		case state != "success":
			failed++
		case one.Task == "load":
			loads++
		case counts[one] == 0:
			missing++
		}
		return nil
	})
	err = errors.Join(err, l.data.QueryRow(ctx, "SELECT count(*) FROM loaded").Scan(&loaded))
	if err != nil {
		return err
	}
	twice += max(loaded-loads, 0)
	missing += max(loads-loaded, 0)
	l.printf("%d writes: %d happened twice, and %d that succeeded are missing. %d attempts were retries, and %d tasks without retries failed",
		len(counts)+loaded, twice, missing, repeated, failed)
	if twice+missing > 0 {
		return errors.New("writes were repeated or lost")
	}
	return nil
}

func (l *load) verifyTicks(ctx context.Context) error {
	var runs, distinct, due int
	err := l.state.QueryRow(ctx, `
		SELECT count(*), count(DISTINCT logical_date), extract(epoch FROM max(logical_date) - min(logical_date))::int + 1
		FROM sluice.runs WHERE workflow = 'ticking'`).Scan(&runs, &distinct, &due)
	if err != nil {
		return err
	}
	l.printf("%d ticks: %d were missed, and %d doubled", due, due-distinct, runs-distinct)
	if runs != due || distinct != due {
		return errors.New("ticks were missed or doubled")
	}
	return nil
}
