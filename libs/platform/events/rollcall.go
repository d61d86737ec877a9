package events

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// rollCallTime is how long services have to answer.
	rollCallTime = 200 * time.Millisecond
	// rollCallLull ends the call of a queue early: its executors answer at about the same time.
	rollCallLull = 20 * time.Millisecond
)

// CallRoll returns the executors that serve a queue just now.
func (b *Bus) CallRoll(ctx context.Context, queue string) (present []Presence, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lull := time.AfterFunc(rollCallTime, cancel)
	defer lull.Stop()
	err = b.HearRoll(ctx, queue, func(one Presence) {
		present = append(present, one)
		lull.Reset(rollCallLull)
	})
	return present, err
}

// Everyone stands for a queue in a roll call of all services.
const Everyone = "everyone"

// HearRoll calls the roll, and passes on each answer as it comes.
func (b *Bus) HearRoll(ctx context.Context, queue string, hear func(Presence)) error {
	call, err := b.message(b.RollCall(queue), Event{Type: TypeRollCall, Data: struct{}{}})
	if err != nil {
		return err
	}
	call.Reply = b.Conn.NewInbox()
	answers, err := b.Conn.SubscribeSync(call.Reply)
	if err != nil {
		return err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := b.Conn.PublishMsg(call); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, rollCallTime)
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
		hear(one)
	}
}
