package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/scripts/bench/internal/bench"
)

const (
	messageSize = 600
	inFlight    = 1000 // messages, or chains of tasks, under way at once in the rate workloads
)

var payload = make([]byte, messageSize)

// A broker is a nats-server process with two work-queue streams on file, and two clients.
type broker struct {
	scheduler, worker jetstream.JetStream
	tasks, results    chan jetstream.Msg
}

var brokers int

func newBroker(syncAlways bool) *broker {
	brokers++
	name := fmt.Sprint("nats", brokers)
	options := "store_dir: " + name
	if syncAlways {
		options += ", sync_interval: always"
	}
	address := "127.0.0.1:" + bench.Port(1)
	bench.Check(os.WriteFile(name+".conf", fmt.Appendf(nil, "listen: %q\njetstream { %s }\n", address, options), 0o644))
	bench.StopAll()
	bench.Start(name, nil, bench.Cached("bin/nats-server"), "-c", name+".conf")

	consume := func(stream string) (jetstream.JetStream, chan jetstream.Msg) {
		var conn *nats.Conn
		bench.Await("nats-server", 10*time.Millisecond, 30*time.Second, func() bool {
			conn, _ = nats.Connect(address, nats.NoReconnect())
			return conn != nil
		})
		js := bench.Must(jetstream.New(conn, jetstream.WithPublishAsyncMaxPending(100*inFlight),
			jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { bench.Check(err) })))
		s := bench.Must(js.CreateStream(ctx, jetstream.StreamConfig{Name: stream, Storage: jetstream.FileStorage, Retention: jetstream.WorkQueuePolicy}))
		c := bench.Must(s.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: stream, MaxAckPending: 100 * inFlight, AckWait: 10 * time.Minute}))
		messages := make(chan jetstream.Msg, 2*inFlight)
		bench.Must(c.Consume(func(m jetstream.Msg) { messages <- m }, jetstream.PullMaxMessages(2*inFlight)))
		return js, messages
	}
	b := new(broker)
	b.scheduler, b.results = consume("results")
	b.worker, b.tasks = consume("tasks")
	return b
}

func jetStreamWorkloads(syncAlways bool) []bench.Workload {
	suffix, n := "", 50000
	if syncAlways {
		suffix = "-sync"
		n = 3000
	}
	var b *broker
	workloads := []bench.Workload{
		bench.Latency("js-rtt"+suffix, 2000, 0, func() {
			bench.Must(b.scheduler.PublishAsync("tasks", payload))
			bench.Check((<-b.tasks).DoubleAck(ctx))
		}),
		bench.Rate("js-rate"+suffix, "msgs/s", 2*n, func(n int) int { return b.pump(n) }),
		{Figures: []bench.Figure{{Name: "hop" + suffix, Unit: "ms/hop"}}, N: 1000, Warm: func() { b.hops(100, 1, 1, 1) },
			Measure: func(n int) []float64 { return []float64{bench.Millis(func() { b.hops(n, 1, 1, 1) }) / float64(n)} }},
		bench.Rate("hop-rate"+suffix, "tasks/s", min(n, 20000), func(n int) int { return b.hops(n, inFlight, 1, 16) }),
		bench.Rate("hop-rate-batched"+suffix, "tasks/s", n, func(n int) int { return b.hops(n, inFlight, 1000, 1) }),
	}
	for i, w := range workloads {
		workloads[i].Warm = func() {
			b = newBroker(syncAlways)
			w.Warm()
		}
	}
	return workloads
}

// pump publishes, consumes and acknowledges n messages.
func (b *broker) pump(n int) int {
	for range min(n, inFlight) {
		bench.Must(b.scheduler.PublishAsync("tasks", payload))
	}
	for i := range n {
		bench.Check((<-b.tasks).Ack())
		if i+inFlight < n {
			bench.Must(b.scheduler.PublishAsync("tasks", payload))
		}
	}
	b.drain()
	return n
}

// hops is the skeleton of an orchestrator, run for n tasks in the given number of chains. A hop is
// one commit, one message to the worker and one back. Each of the committers takes up to batch
// waiting results into a commit.
func (b *broker) hops(n, chains, batch, committers int) int {
	var unsent, unfinished atomic.Int64
	unsent.Store(int64(n))
	unfinished.Store(int64(n))
	dispatch := func(count int) {
		for range count {
			if unsent.Add(-1) >= 0 {
				bench.Must(b.scheduler.PublishAsync("tasks", payload))
			}
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		for range n {
			m := <-b.tasks
			bench.Must(b.worker.PublishAsync("results", payload))
			bench.Check(m.Ack())
		}
	})
	done := make(chan struct{})
	for range committers {
		wg.Go(func() {
			for {
				var results []jetstream.Msg
				select {
				case m := <-b.results:
					results = append(results, m)
				case <-done:
					return
				}
				for len(results) < batch && len(b.results) > 0 {
					results = append(results, <-b.results)
				}
				commitTasks(len(results))
				dispatch(len(results))
				for _, m := range results {
					bench.Check(m.Ack())
				}
				if unfinished.Add(-int64(len(results))) == 0 {
					close(done)
				}
			}
		})
	}
	dispatch(chains)
	wg.Wait()
	b.drain()
	return n
}

// drain waits until the server has handled every acknowledgement, so that their cost is counted.
func (b *broker) drain() {
	for _, name := range []string{"tasks", "results"} {
		bench.Await("an empty stream", time.Millisecond, 5*time.Minute, func() bool {
			return bench.Must(b.scheduler.Stream(ctx, name)).CachedInfo().State.Msgs == 0
		})
	}
}
