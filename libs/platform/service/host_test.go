package service

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func TestAServiceStopsOnceItsConnectionCannotComeBack(t *testing.T) {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = Config{NATSURL: broker.ClientURL(), ArtifactsURL: t.TempDir()}.Host(ctx, "test", func(ctx context.Context, base Base) error {
		_ = base.Bus.Publish(strings.Repeat("x", 2*server.MAX_CONTROL_LINE_SIZE), "any", 1)
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, errClosedByBroker) || !strings.Contains(strings.ToLower(err.Error()), "control line") {
		t.Errorf("the service ends with %v", err)
	}
}
