package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

const (
	refreshInterval = 100 * time.Millisecond
	// longWait is short enough for the proxies that may be in between.
	longWait = 25 * time.Second
	// outageTimeout lets a command that follows a run outlast a restart of the server.
	outageTimeout = time.Minute
)

// shownLogs says which of a run's logs to show.
type shownLogs struct {
	// all includes those that only repeat a result.
	all bool
	// after is the cursor of the last chunk that is not shown.
	after int64
}

// follow shows a run until it ends, and fails unless it succeeded.
func follow(ctx context.Context, command *cobra.Command, client *api.Client, run *api.Run, logs shownLogs) (err error) {
	if wantsJSON(command) {
		run, err = awaitRun(ctx, client, run)
		if err == nil {
			err = printJSON(command, run)
		}
	} else {
		run, err = watchRun(ctx, client, run, logs.after, display.NewProgress(command.OutOrStdout(), run, logs.all))
	}
	if err == nil && run.State != record.Success {
		return errShown
	}
	return err
}

func awaitRun(ctx context.Context, client *api.Client, run *api.Run) (_ *api.Run, err error) {
	id := run.ID.String()
	for !run.State.Ended() {
		run, err = throughOutage(ctx, func() (*api.Run, error) { return client.Run(ctx, id, api.DetailRun, longWait) })
		if err != nil {
			return nil, err
		}
	}
	// Reading past the last chunk waits until the run's logs are stored.
	if _, err := client.Logs(ctx, id, "", 1<<62); err != nil {
		return nil, err
	}
	return client.Run(ctx, id, api.DetailItems, 0)
}

func watchRun(ctx context.Context, client *api.Client, run *api.Run, logCursor int64, progress *display.Progress) (_ *api.Run, err error) {
	defer progress.Erase()
	id := run.ID.String()
	logs := logReader{client: client, run: id, cursor: logCursor}
	for ended := false; !ended; ended = run.State.Ended() {
		wait := refreshFor(run)
		run, err = throughOutage(ctx, func() (*api.Run, error) { return client.Run(ctx, id, api.DetailStates, wait) })
		if err != nil {
			return nil, err
		}
		if _, err := logs.read(ctx, progress.Log); err != nil {
			return nil, err
		}
		progress.Update(run)
	}
	run, err = client.Run(ctx, id, api.DetailOutputs, 0)
	if err == nil {
		progress.Finish(run)
	}
	return run, err
}

// refreshFor asks about a large run less often, so that watching it does not slow it.
func refreshFor(run *api.Run) time.Duration {
	interval := refreshInterval
	for _, task := range run.Tasks {
		interval += 100 * time.Microsecond
		for _, items := range task.ItemStates {
			interval += time.Duration(items) * 5 * time.Microsecond
		}
	}
	return interval
}

// A logReader goes through a run's logs, or one task's.
type logReader struct {
	client    *api.Client
	run, task string
	cursor    int64
}

// read passes on the chunks that are new, and reports whether they are the last.
func (r *logReader) read(ctx context.Context, show func(api.LogChunk)) (ended bool, err error) {
	for {
		page, err := throughOutage(ctx, func() (*api.Logs, error) { return r.client.Logs(ctx, r.run, r.task, r.cursor) })
		if err != nil {
			return false, err
		}
		for _, chunk := range page.Chunks {
			show(chunk)
		}
		r.cursor = page.Next
		if page.Ended || !page.More {
			return page.Ended, nil
		}
	}
}

// endOfLogs returns the cursor after all that a run has logged so far.
func endOfLogs(ctx context.Context, client *api.Client, run string) (cursor int64, _ error) {
	for {
		page, err := client.Logs(ctx, run, "", cursor)
		if err != nil {
			return 0, err
		}
		cursor = page.Next
		if !page.More {
			return cursor, nil
		}
	}
}

// throughOutage repeats a read while the server is away.
func throughOutage[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	deadline := time.Now().Add(outageTimeout)
	backoff := retry.Backoff{First: 250 * time.Millisecond, Max: 250 * time.Millisecond}
	for range backoff.Tries(ctx) {
		value, err = read()
		if !isServerAway(err) || time.Now().After(deadline) {
			break
		}
	}
	return value, err
}

func isServerAway(err error) bool {
	problem, isProblem := errors.AsType[*api.Problem](err)
	return errors.Is(err, api.ErrUnreachable) || isProblem && problem.Status >= http.StatusInternalServerError
}
