// Package stream moves the messages of a JetStream stream to Postgres.
package stream

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// batchSize is how many messages go in one transaction.
const batchSize = 256

// A Consumer reads one stream.
type Consumer struct {
	// Name is what the log calls the stream.
	Name string
	Bus  *events.Bus
	Log  *slog.Logger
	// Declare makes the stream and its consumer, unless they exist.
	Declare func(context.Context) (jetstream.Consumer, error)
	// Store commits a batch. Only then do its messages leave the stream, so Store may get one twice.
	Store func(context.Context, []jetstream.Msg) error
	// Linger is how long the first message of a batch waits for others.
	Linger time.Duration
}

// Run stores messages until ctx ends.
func (c Consumer) Run(ctx context.Context) {
	arrived := make(chan jetstream.Msg, batchSize)
	go c.pull(ctx, arrived)
	for {
		messages := c.nextBatch(ctx, arrived)
		if len(messages) == 0 {
			return
		}
		err := retry.UntilSuccess(ctx, c.Log, "store what is in the "+c.Name+" stream", func() error { return c.Store(ctx, messages) })
		if err != nil {
			return
		}
		for _, message := range messages {
			_ = message.Ack() // which does nothing to one that Store has put back
		}
	}
}

func (c Consumer) pull(ctx context.Context, arrived chan<- jetstream.Msg) {
	var consumer jetstream.Consumer
	for ctx.Err() == nil {
		_ = retry.UntilSuccess(ctx, c.Log, "read the "+c.Name+" stream", func() (err error) {
			if consumer == nil {
				consumer, err = c.Declare(ctx)
				if err != nil {
					return err
				}
			}
			err = c.Bus.Pull(ctx, consumer, batchSize, func(message jetstream.Msg) {
				select {
				case arrived <- message:
				case <-ctx.Done():
				}
			})
			if err != nil {
				consumer = nil
			}
			return err
		})
	}
}

// nextBatch waits for a message, and takes all that are there with it. It returns none once ctx has ended.
func (c Consumer) nextBatch(ctx context.Context, arrived <-chan jetstream.Msg) []jetstream.Msg {
	select {
	case <-ctx.Done():
		return nil
	case first := <-arrived:
		if len(arrived) < batchSize/2 {
			time.Sleep(c.Linger)
		}
		all := append(make([]jetstream.Msg, 0, 1+len(arrived)), first)
		for len(all) < cap(all) {
			all = append(all, <-arrived)
		}
		return all
	}
}
