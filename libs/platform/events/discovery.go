package events

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// discoveryTimeout is how long services have to answer.
	discoveryTimeout = 200 * time.Millisecond
	// discoveryQuietTime ends the discovery of a queue early: its executors answer at about the same time.
	discoveryQuietTime = 20 * time.Millisecond
)

// Discover returns the executors that serve a queue just now.
func (b *Bus) Discover(ctx context.Context, queue string) (present []Presence, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	quiet := time.AfterFunc(discoveryTimeout, cancel)
	defer quiet.Stop()
	err = b.DiscoverEach(ctx, queue, func(one Presence) {
		present = append(present, one)
		quiet.Reset(discoveryQuietTime)
	})
	return present, err
}

// Everyone stands for a queue in a discovery of all services.
const Everyone = "everyone"

// DiscoverEach asks who is connected, and passes on each answer as it comes.
func (b *Bus) DiscoverEach(ctx context.Context, queue string, each func(Presence)) error {
	request, err := b.message(b.Discovery(queue), Event{Type: TypeDiscovery, Data: struct{}{}})
	if err != nil {
		return err
	}
	request.Reply = b.Conn.NewInbox()
	answers, err := b.Conn.SubscribeSync(request.Reply)
	if err != nil {
		return err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := b.Conn.PublishMsg(request); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	for {
		message, err := answers.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrNoResponders) || err != nil && ctx.Err() != nil {
			return nil
		}
		var one Presence
		if err == nil {
			_, err = Decode(message.Data, TypePresence, &one)
		}
		if err != nil {
			return err
		}
		each(one)
	}
}
