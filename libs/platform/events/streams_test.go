package events

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

func newBus(t *testing.T) *Bus { return connectTo(t, newBroker(t)) }

func newBroker(t *testing.T) *server.Server {
	broker, err := server.NewServer(&server.Options{DontListen: true, NoLog: true, NoSigs: true, JetStream: true, StoreDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	return broker
}

func connectTo(t *testing.T, broker *server.Server) *Bus {
	bus, err := Connect("test", "", Subjects{}, slog.New(slog.DiscardHandler), nats.InProcessServer(broker))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bus.Close)
	return bus
}

// The scheduler's sweep rests on this: a command stays in its queue until it is acknowledged.
func TestTheOldestCommandIsTheFirstThatIsNotAcknowledged(t *testing.T) {
	bus := newBus(t)
	ctx := t.Context()
	if err := bus.DeclareTasks(ctx, []string{"a", "b"}); err != nil {
		t.Fatal(err)
	}
	start := time.Date(2030, 1, 1, 0, 0, 0, 1000, time.UTC)
	for i, queue := range []string{"b", "a", "a"} {
		if err := bus.Send(bus.Tasks(queue), Event{Type: CommandType(1), Time: start.Add(time.Duration(i)), Data: struct{}{}}); err != nil {
			t.Fatal(err)
		}
	}
	consumer, _ := bus.TaskConsumer(ctx, "a")
	var pulled []jetstream.Msg
	if err := bus.Pull(ctx, consumer, 2, func(message jetstream.Msg) { pulled = append(pulled, message) }); err != nil {
		t.Fatal(err)
	}
	for i, message := range pulled {
		if sent, found, err := bus.OldestCommand(ctx, "a"); !found || !sent.Equal(start.Add(time.Duration(i+1))) {
			t.Errorf("with %d acknowledged, the oldest is %v, %t, %v", i, sent, found, err)
		}
		if err := message.DoubleAck(ctx); err != nil {
			t.Fatal(err)
		}
	}
	if _, found, err := bus.OldestCommand(ctx, "a"); found || err != nil || len(pulled) != 2 {
		t.Errorf("an empty queue gives %t, %v", found, err)
	}
}

func storeLog(ctx context.Context, bus *Bus, text string) error {
	_, err := bus.StoreLog(ctx, []record.LogChunk{{Text: text}})
	return err
}

func TestAFullStreamKeepsWhatItHas(t *testing.T) {
	bus := newBus(t)
	ctx := t.Context()
	if err := bus.declare(ctx, logStream, "sluice.log.>", jetstream.MemoryStorage, 1000, nil); err != nil {
		t.Fatal(err)
	}
	if err := storeLog(ctx, bus, "first"); err != nil {
		t.Fatal(err)
	}
	first, _, _ := bus.OldestLog(ctx)
	for stored := 1; storeLog(ctx, bus, "more") == nil; stored++ {
		if stored > 100 {
			t.Fatal("the stream takes more than its limit")
		}
	}
	if oldest, _, _ := bus.OldestLog(ctx); !oldest.Equal(first) {
		t.Error("the first message was dropped")
	}
}
