package gateway

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/platform/service"
)

// drainBatch is how many messages go in one transaction.
const drainBatch = 256

// drain moves a stream's messages to Postgres until ctx ends. One leaves the stream only once
// keep has committed it, so keep must not mind getting it twice. The first of a batch lingers for others.
func (g *gateway) drain(ctx context.Context, stream string, linger time.Duration,
	declare func(context.Context) (jetstream.Consumer, error), keep func(context.Context, []jetstream.Msg) error,
) {
	arrived := make(chan jetstream.Msg, drainBatch)
	go g.pull(ctx, stream, declare, arrived)
	for messages := takeAll(ctx, arrived, linger); len(messages) > 0; messages = takeAll(ctx, arrived, linger) {
		if service.Retry(ctx, g.log, "store what is in the "+stream+" stream", func() error { return keep(ctx, messages) }) != nil {
			return
		}
		for _, message := range messages {
			_ = message.Ack() // which does nothing to one that keep has put back
		}
	}
}

func (g *gateway) pull(ctx context.Context, stream string, declare func(context.Context) (jetstream.Consumer, error), arrived chan<- jetstream.Msg) {
	var consumer jetstream.Consumer
	for ctx.Err() == nil {
		_ = service.Retry(ctx, g.log, "read the "+stream+" stream", func() (err error) {
			if consumer == nil {
				consumer, err = declare(ctx)
				if err != nil {
					return err
				}
			}
			err = g.bus.Pull(ctx, consumer, drainBatch, func(message jetstream.Msg) {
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

// takeAll waits for a message, and takes all that are there with it. It returns none once ctx has ended.
func takeAll(ctx context.Context, arrived <-chan jetstream.Msg, linger time.Duration) []jetstream.Msg {
	select {
	case <-ctx.Done():
		return nil
	case first := <-arrived:
		if len(arrived) < drainBatch/2 {
			time.Sleep(linger)
		}
		all := append(make([]jetstream.Msg, 0, 1+len(arrived)), first)
		for len(all) < cap(all) {
			all = append(all, <-arrived)
		}
		return all
	}
}
