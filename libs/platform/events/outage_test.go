package events

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	select {
	case l <- string(bytes.Clone(line)):
	default:
	}
	return len(line), nil
}

func guardedBroker(t *testing.T) *server.Server {
	broker, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true, Username: "sluice", Password: "right"})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(pullWait) {
		t.Fatal("NATS did not start")
	}
	return broker
}

func TestAnOutageNamesItsCauseAndAddress(t *testing.T) {
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	guarded := guardedBroker(t).Addr().String()
	closed.Close()
	for address, cause := range map[string]string{closed.Addr().String(): "connection refused", guarded: "the login was refused"} {
		for _, login := range []string{"sluice:hunter2", "hunter2", "sluice:hunter2@x"} {
			url, logged := "nats://"+login+"@"+address, make(logLines, 1)
			bus, err := Connect("test", url, Subjects{}, slog.New(slog.NewTextHandler(logged, nil)))
			if err != nil {
				t.Fatal(err)
			}
			want := fmt.Sprintf("cannot use NATS at %s (SLUICE_NATS_URL): %s", address, cause)
			reported := map[string]any{"the log": <-logged}
			ctx := t.Context()
			reported["Check"], reported["Reach"] = bus.Check(ctx), Reach(ctx, url)
			reported["Publish"], reported["Store"] = bus.Publish("a", TypeLog, 1), storeLog(ctx, bus, "a")
			reported["Request"], reported["DeclareTasks"] = bus.Request(ctx, "a", TypeLog, 1, TypeLog, nil), bus.DeclareTasks(ctx, nil)
			_, reported["TaskConsumer"] = bus.TaskConsumer(ctx, "a")
			_, _, reported["OldestLog"] = bus.OldestLog(ctx)
			for by, message := range reported {
				if text := fmt.Sprint(message); !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
					t.Errorf("%s says %q, not %q", by, text, want)
				}
			}
			bus.Close()
		}
	}
}

func TestReachRefusesWhatCouldNeverWork(t *testing.T) {
	for url, want := range map[string]string{
		"nats://sluice:right@" + guardedBroker(t).Addr().String(): "JetStream is not enabled",
		"nats://sluice:hunter2/x@127.0.0.1:1":                     "SLUICE_NATS_URL is not a usable NATS URL",
	} {
		if text := fmt.Sprint(Reach(t.Context(), url)); !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("got %q, not %q", text, want)
		}
	}
}
