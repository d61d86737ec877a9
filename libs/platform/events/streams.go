package events

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	taskStream      = "SLUICE_TASKS"
	logStream       = "SLUICE_LOGS"
	gatewayConsumer = "gateway"
	triggerStream   = "SLUICE_TRIGGERS"

	// Triggers matches the subjects on which other systems publish.
	Triggers = "sluice.trigger.>"

	// ackWait is how soon a message comes again if its reader died before it could
	// pass it on. A worker acknowledges once the scheduler has heard from it, not
	// when the task ends, so this does not limit how long a task may take.
	ackWait = 5 * time.Second
)

// DeclareTasks creates the task stream and a consumer for each queue, where they are missing.
func (b *Bus) DeclareTasks(ctx context.Context, queues []string) error {
	consumers := map[string]string{}
	for _, queue := range queues {
		consumers[b.consumer(queue)] = b.Tasks(queue)
	}
	return b.declare(ctx, taskStream, "sluice.task.>", jetstream.MemoryStorage, 256<<20, consumers)
}

// TaskConsumer is the consumer that a queue's workers share.
func (b *Bus) TaskConsumer(ctx context.Context, queue string) (jetstream.Consumer, error) {
	consumer, err := b.JetStream.Consumer(ctx, taskStream, b.consumer(queue))
	return consumer, b.withCause(err)
}

// Depths counts, for each queue that a scheduler has declared, the commands that wait: in the queue, or in an executor's backlog.
func (b *Bus) Depths(ctx context.Context) (map[string]int, error) {
	depths := map[string]int{}
	stream, err := b.JetStream.Stream(ctx, taskStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return depths, nil
	} else if err != nil {
		return nil, b.withCause(err)
	}
	consumers := stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if private := consumer.Config.InactiveThreshold > 0; !private {
			depths[strings.TrimPrefix(consumer.Config.FilterSubject, b.Tasks(""))] = int(consumer.NumPending) + consumer.NumAckPending
		}
	}
	return depths, b.withCause(consumers.Err())
}

// CheckStreams says why commands cannot be stored just now, if they cannot. A server whose disk is full stops all its streams.
func (b *Bus) CheckStreams(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := b.JetStream.Stream(ctx, taskStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil // a scheduler makes it
	}
	return b.withCause(err)
}

// OldestCommand returns when the first command still in a queue was sent, or false if it is empty.
func (b *Bus) OldestCommand(ctx context.Context, queue string) (sent time.Time, found bool, err error) {
	return b.oldest(ctx, taskStream, b.Tasks(queue))
}

// OldestLog returns when the first chunk that no gateway has stored was sent, or false if there is none.
func (b *Bus) OldestLog(ctx context.Context) (sent time.Time, found bool, err error) {
	return b.oldest(ctx, logStream, b.Logs())
}

func (b *Bus) oldest(ctx context.Context, name, subject string) (time.Time, bool, error) {
	stream, err := b.JetStream.Stream(ctx, name)
	if err != nil {
		return time.Time{}, false, b.withCause(err)
	}
	message, err := stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return time.Time{}, false, nil
	}
	if err != nil {
		return time.Time{}, false, err
	}
	e, err := Parse(message.Data, nil)
	return e.Time, true, err
}

// DeclareLogs creates the log stream and the consumer that gateways share, where they are missing.
func (b *Bus) DeclareLogs(ctx context.Context) (jetstream.Consumer, error) {
	name := b.scoped(gatewayConsumer)
	if err := b.declare(ctx, logStream, "sluice.log.>", jetstream.MemoryStorage, 64<<20, map[string]string{name: b.Logs()}); err != nil {
		return nil, err
	}
	return b.JetStream.Consumer(ctx, logStream, name)
}

// DeclareTriggers creates the trigger stream and the consumer that gateways share, where they are
// missing. It is on disk: until a gateway has stored an event, nothing else has it.
func (b *Bus) DeclareTriggers(ctx context.Context) (jetstream.Consumer, error) {
	if err := b.declare(ctx, triggerStream, Triggers, jetstream.FileStorage, 1<<30, map[string]string{gatewayConsumer: Triggers}); err != nil {
		return nil, err
	}
	return b.JetStream.Consumer(ctx, triggerStream, gatewayConsumer)
}

func (b *Bus) replicas() int {
	if b.Replicas == 0 && b.Conn.ConnectedClusterName() != "" {
		return 3
	}
	return max(b.Replicas, 1)
}

// declare makes a work queue. When it is full it refuses new messages, where the default would drop the
// oldest. What exists is left as it is, so that operators may change its size or replicas.
func (b *Bus) declare(ctx context.Context, name, subjects string, storage jetstream.StorageType, maxBytes int64, consumers map[string]string) error {
	stream, err := b.JetStream.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.JetStream.CreateStream(ctx, jetstream.StreamConfig{
			Name: name, Subjects: []string{subjects}, MaxBytes: maxBytes, Replicas: b.replicas(),
			Retention: jetstream.WorkQueuePolicy, Storage: storage, Discard: jetstream.DiscardNew,
		})
	}
	if err != nil {
		return fmt.Errorf("declare stream %s: %w", name, b.withCause(err))
	}
	for consumer, subject := range consumers {
		config := jetstream.ConsumerConfig{
			Durable: consumer, FilterSubject: subject, AckPolicy: jetstream.AckExplicitPolicy,
			AckWait: ackWait, MaxAckPending: -1, MemoryStorage: storage == jetstream.MemoryStorage,
		}
		if b.Private != 0 {
			config.InactiveThreshold = time.Hour
		}
		if _, err := stream.CreateConsumer(ctx, config); err != nil && !errors.Is(err, jetstream.ErrConsumerExists) {
			return fmt.Errorf("declare consumer %s: %w", consumer, err)
		}
	}
	return nil
}
