package gateway

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

const (
	// logBatch is how many chunks, of up to 32 KiB, go in one reply.
	logBatch = 256
	// logsLinger lets chunks share a commit, which is then not in the way of their results'.
	logsLinger = 10 * time.Millisecond
	// logsPatience is how long a reply about a finished run waits for its last chunks.
	logsPatience = 7 * time.Second
)

func (g *gateway) storeLogs(ctx context.Context, messages []jetstream.Msg) error {
	chunks := make([]record.LogChunk, 0, len(messages))
	for _, message := range messages {
		var logged events.Logged
		if _, err := events.Decode(message.Data(), events.TypeLog, &logged); err != nil {
			g.log.Warn("dropped a log message", "error", err)
			continue
		}
		chunks = append(chunks, logged.Chunks...)
	}
	return g.store.AppendLogs(ctx, chunks)
}

type logsInput struct {
	RunPath
	Task   string `query:"task" doc:"Keeps the log of this task, or of its items."`
	Cursor int64  `query:"cursor" doc:"The next of the page before."`
}

func (g *gateway) getLogs(ctx context.Context, in *logsInput) (*reply[api.Logs], error) {
	run, err := g.findRun(ctx, in.RunPath)
	if err != nil {
		return nil, err
	}
	if in.Task != "" {
		if _, err := g.findTask(ctx, run, in.Task); err != nil {
			return nil, err
		}
	}
	redactor, err := g.redactorFor(ctx, run)
	if err != nil {
		return nil, err
	}
	if in.Task != "" && redactor.hidesTask(in.Task) {
		return nil, refuseHidden(in.Task)
	}
	if run.State.Ended() {
		g.awaitLogs(ctx, run.EndedAt)
	}
	chunks, next, err := g.store.Logs(ctx, run.ID, in.Task, in.Cursor, logBatch)
	more := len(chunks) == logBatch
	chunks = redactor.logs(chunks)
	logs := api.Logs{Chunks: make([]api.LogChunk, len(chunks)), Next: next, More: more}
	logs.Ended = run.State.Ended() && !logs.More
	for i, chunk := range chunks {
		logs.Chunks[i] = api.LogChunk{Task: chunk.Task, Attempt: chunk.Attempt, Time: api.NewTime(chunk.Time), Text: chunk.Text}
		if chunk.Item != record.Whole {
			logs.Chunks[i].Item = &chunk.Item
		}
	}
	return &reply[api.Logs]{logs}, err
}

// awaitLogs returns once the stream holds nothing from before ended. An attempt's log enters
// the stream before its result is sent, so all of that run's is then in Postgres.
func (g *gateway) awaitLogs(ctx context.Context, ended time.Time) {
	ctx, cancel := context.WithTimeout(ctx, logsPatience)
	defer cancel()
	for g.bus.Conn.IsConnected() {
		oldest, found, err := g.bus.OldestLog(ctx)
		if err != nil || !found || oldest.After(ended.Add(time.Second)) || !retry.Sleep(ctx, 2*time.Millisecond) {
			return
		}
	}
}
