package events

import (
	"context"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// Logged is parts of logs, of one attempt or of several.
type Logged struct {
	Chunks []record.LogChunk `json:"chunks"`
}

// StoreLog waits until the log stream holds the chunks, and returns their one number there.
func (b *Bus) StoreLog(ctx context.Context, chunks []record.LogChunk) (number uint64, err error) {
	message, err := b.message(b.Logs(), Event{Type: TypeLog, Data: &Logged{chunks}})
	if err != nil {
		return 0, err
	}
	ack, err := b.JetStream.PublishMsg(ctx, message)
	if err != nil {
		return 0, b.withCause(err)
	}
	return ack.Sequence, nil
}

// LogState is how far the log stream has got. Gateways have stored the chunks before First.
type LogState struct {
	Created     time.Time
	First, Last uint64
}

// LogState asks the server.
func (b *Bus) LogState(ctx context.Context) (LogState, error) {
	stream, err := b.JetStream.Stream(ctx, logStream)
	if err != nil {
		return LogState{}, b.withCause(err)
	}
	info := stream.CachedInfo()
	return LogState{info.Created, info.State.FirstSeq, info.State.LastSeq}, nil
}
