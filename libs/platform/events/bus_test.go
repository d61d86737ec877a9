package events

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
)

func TestTheServerHasTheSubscriptionsThatWereAwaited(t *testing.T) {
	broker := newBroker(t)
	bus := connectTo(t, broker)
	for i := range 100 {
		subject := fmt.Sprint("sluice.test.", i)
		if _, err := bus.Conn.Subscribe(subject, func(*nats.Msg) {}); err != nil {
			t.Fatal(err)
		}
		bus.AwaitSubscriptions()
		if !broker.GlobalAccount().SubscriptionInterest(subject) {
			t.Fatalf("the server does not know of %s", subject)
		}
	}
}
