package events

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// An Inventory is the commands that a queue had when it was read.
type Inventory map[inventoryKey]bool

type inventoryKey struct {
	// id is zero for a command that travels by reference.
	id   record.AttemptID
	sent int64
}

// Add lists a command.
func (i Inventory) Add(id record.AttemptID, sent time.Time) {
	i[inventoryKey{id, sent.UnixMicro()}] = true
}

// Has reports whether the command that was sent at that time may be in the queue.
func (i Inventory) Has(id record.AttemptID, sent time.Time) bool {
	return i[inventoryKey{id, sent.UnixMicro()}] || i[inventoryKey{sent: sent.UnixMicro()}]
}

// TakeInventory reads a queue's commands, with one request each.
func (b *Bus) TakeInventory(ctx context.Context, queue string) (Inventory, error) {
	stream, err := b.JetStream.Stream(ctx, taskStream)
	if err != nil {
		return nil, b.withCause(err)
	}
	inventory := Inventory{}
	last := stream.CachedInfo().State.LastSeq
	for next := uint64(1); next <= last; {
		message, err := stream.GetMsg(ctx, next, jetstream.WithGetMsgSubject(b.Tasks(queue)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		}
		if err != nil {
			return nil, b.withCause(err)
		}
		var id record.AttemptID
		if event, err := Parse(message.Data, &id); err == nil {
			inventory.Add(id, event.Time)
		}
		next = message.Sequence + 1
	}
	return inventory, nil
}
