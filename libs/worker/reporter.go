package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/events"
	"github.com/sluice-workflows/sluice/libs/record"
	"github.com/sluice-workflows/sluice/libs/service"
	"github.com/sluice-workflows/sluice/libs/worker/custody"
)

const (
	heartbeatInterval = time.Second
	// verdictTimeout is how long a report may go unanswered before it is sent again.
	verdictTimeout = time.Second
	resendPause    = 100 * time.Millisecond
)

var errStopped = errors.New("cancelled")

// held is a custody.Attempt.
type held struct {
	entry   *custody.Held
	message jetstream.Msg
	stop    context.CancelCauseFunc
	heard   chan struct{}
	holding *sync.WaitGroup
}

func (h *held) Stop() { h.stop(errStopped) }

func (h *held) Heard() {
	_ = h.message.Ack() // if this is lost, the command comes again and is refused
	h.message = nil
	close(h.heard)
}

func (h *held) Released() { h.holding.Done() }

// A reporter gives a custody.Book its clock and its connection.
type reporter struct {
	bus     *events.Bus
	worker  string
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	holding sync.WaitGroup

	mu   sync.Mutex
	book *custody.Book
}

func startReporter(bus *events.Bus, worker string, log *slog.Logger) (*reporter, error) {
	r := &reporter{bus: bus, worker: worker, log: log}
	r.book = custody.New(worker, func(shard int32) { go r.send(shard) })
	_, err := events.Subscribe(bus, bus.Worker(worker), "", events.TypeVerdict, log, func(verdict *events.Verdict, _ string) {
		r.locked(func() { r.book.Obey(verdict) })
	})
	if err != nil {
		return nil, err
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		for service.Tick(r.ctx, heartbeatInterval) {
			r.locked(r.book.Beat)
		}
	}()
	return r, nil
}

func (r *reporter) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// hold takes on a command. It returns nil for a second copy of one that is held.
func (r *reporter) hold(command *events.Command, message jetstream.Msg, stop context.CancelCauseFunc) *held {
	h := &held{message: message, stop: stop, heard: make(chan struct{}), holding: &r.holding}
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.entry = r.book.Hold(command, h); h.entry == nil {
		_ = message.Ack()
		return nil
	}
	r.holding.Add(1)
	return h
}

// claim waits for the scheduler's word. The attempt may begin only if ctx is alive afterwards.
func (r *reporter) claim(ctx context.Context, h *held) {
	r.locked(func() { r.book.Claim(h.entry) })
	select {
	case <-h.heard:
	case <-ctx.Done():
	}
}

func (r *reporter) finish(h *held, result record.Result) {
	r.locked(func() { r.book.Finish(h.entry, result) })
}

// awaitConfirmations returns when nothing is held any more, or when ctx ends.
func (r *reporter) awaitConfirmations(ctx context.Context) {
	done := make(chan struct{})
	go func() { r.holding.Wait(); close(done) }()
	select {
	case <-done:
	case <-ctx.Done():
		r.log.Warn("stopping with results that no scheduler has confirmed")
	}
}

func (r *reporter) send(shard int32) {
	for r.ctx.Err() == nil {
		var parcel *custody.Parcel
		if r.locked(func() { parcel = r.book.Compose(shard) }); parcel == nil {
			return
		}
		ctx, cancel := context.WithTimeout(r.ctx, verdictTimeout)
		var verdict events.Verdict
		err := r.bus.Request(ctx, r.bus.Reports(shard), events.TypeReport, &parcel.Report, events.TypeVerdict, &verdict)
		cancel()
		if err == nil {
			r.locked(func() { r.book.Confirm(parcel, &verdict) })
			continue
		}
		if !errors.Is(err, nats.ErrNoResponders) {
			r.log.Debug("no verdict on a report", "shard", shard, "error", err)
		}
		r.locked(func() { r.book.Unanswered(parcel) })
		service.Sleep(r.ctx, resendPause)
	}
}
