// Package watch lets requests wait for the lifecycle events that schedulers publish. Any event may be lost,
// so whoever waits for one also looks at the database now and then.
package watch

import (
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

// Runs tells of changes to runs. It is safe for concurrent use.
type Runs struct {
	Bus *events.Bus

	mu sync.Mutex
	// byRun has the channels of those who wait for a run to end.
	byRun map[uuid.UUID][]chan struct{}
}

// Subscribe must be called once, before End.
func (w *Runs) Subscribe() error {
	for _, subject := range events.RunEnds {
		if _, err := w.Bus.Conn.Subscribe(subject, w.onRunEnded); err != nil {
			return err
		}
	}
	return nil
}

// End returns a channel that is closed if the run's end is announced before unwatch is called.
func (w *Runs) End(run uuid.UUID) (ended <-chan struct{}, unwatch func()) {
	own := make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[uuid.UUID][]chan struct{}{}
	}
	w.byRun[run] = append(w.byRun[run], own)
	return own, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byRun[run] = slices.DeleteFunc(w.byRun[run], func(c chan struct{}) bool { return c == own })
		if len(w.byRun[run]) == 0 {
			delete(w.byRun, run)
		}
	}
}

func (w *Runs) onRunEnded(message *nats.Msg) {
	var change events.Change
	if _, err := events.Parse(message.Data, &change); err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ended := range w.byRun[change.Run] {
		close(ended)
	}
	delete(w.byRun, change.Run)
}

// NextChange tells when a workflow's runs next change or, given none, when any run does.
// It has the broker send one event and no more, so a page costs the same however busy its workflow is.
// Without a broker nothing comes, and the page goes by its timer.
func (w *Runs) NextChange(workflow string) (changed <-chan struct{}, stop func()) {
	subject := "sluice.event.run.>"
	if workflow != "" {
		subject = "sluice.event.*.*." + workflow
	}
	signal := make(chan struct{}, 1)
	subscription, err := w.Bus.Conn.Subscribe(subject, func(*nats.Msg) {
		select {
		case signal <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, func() {}
	}
	_ = subscription.AutoUnsubscribe(1)
	return signal, func() { _ = subscription.Unsubscribe() }
}
