package events

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	pullWait = 10 * time.Second
	// After two heartbeats of silence the server has forgotten the pull, as when the node that had it is lost.
	pullHeartbeat = time.Second
)

// Pull asks for at most limit messages and passes each to handle as it arrives. It
// returns when it has had them all, after some seconds, or when ctx or the connection
// ends. After an error, look the consumer up again: it may be gone.
func (b *Bus) Pull(ctx context.Context, consumer jetstream.Consumer, limit int, handle func(jetstream.Msg)) error {
	ctx, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	defer context.AfterFunc(b.Session(), cancel)()
	batch, err := consumer.Fetch(limit, jetstream.FetchContext(ctx), jetstream.FetchHeartbeat(pullHeartbeat))
	if err != nil {
		return b.withCause(err)
	}
	for message := range batch.Messages() {
		handle(message)
	}
	return batch.Error()
}

// PullAvailable is Pull for the messages that can be had at once. It returns how many there were.
func (b *Bus) PullAvailable(consumer jetstream.Consumer, limit int, handle func(jetstream.Msg)) (int, error) {
	batch, err := consumer.FetchNoWait(limit)
	if err != nil {
		return 0, b.withCause(err)
	}
	count := 0
	for message := range batch.Messages() {
		handle(message)
		count++
	}
	return count, batch.Error()
}
