package stack

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func startTestBroker(t *testing.T) *embeddedBroker {
	t.Helper()
	broker := &embeddedBroker{config: &server.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir()}}
	t.Cleanup(broker.stop)
	if err := broker.start(); err != nil {
		t.Fatal(err)
	}
	return broker
}

// countRestarts looks at the broker that many times.
func countRestarts(t *testing.T, broker *embeddedBroker, looks int) (restarts int) {
	t.Helper()
	for range looks {
		restarted, err := broker.restartIfDown(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if restarted {
			restarts++
		}
	}
	return restarts
}

func TestABrokerThatIsShortOfProcessorTimeIsHealthy(t *testing.T) {
	broker := startTestBroker(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, stop := context.WithCancel(t.Context())
	var rival sync.WaitGroup
	defer rival.Wait()
	defer stop()
	rival.Go(func() {
		for ctx.Err() == nil {
			continue
		}
	})
	for range 30_000 {
		if err := broker.check(ctx); err != nil {
			t.Fatal(err)
		}
	}
}

func TestABrokerIsNotRestartedWhileItCreatesAStream(t *testing.T) {
	broker := startTestBroker(t)
	// The server makes a stream's folder first, and reports it as not recovered until the stream is registered.
	folder := filepath.Join(broker.config.StoreDir, "jetstream", server.DEFAULT_GLOBAL_ACCOUNT, "streams", "NEW")
	for range 3 {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
		if broker.check(t.Context()) == nil {
			t.Fatal("the server did not notice the folder")
		}
		restarts := countRestarts(t, broker, 2)
		if err := os.Remove(folder); err != nil {
			t.Fatal(err)
		}
		restarts += countRestarts(t, broker, 1)
		if restarts != 0 {
			t.Fatalf("it was restarted %d times", restarts)
		}
	}
}

func TestABrokerThatStaysDownIsRestartedOnce(t *testing.T) {
	broker := startTestBroker(t)
	broker.stop()
	if restarts := countRestarts(t, broker, 10); restarts != 1 {
		t.Errorf("it was restarted %d times", restarts)
	}
	if err := broker.check(t.Context()); err != nil {
		t.Error(err)
	}
}
