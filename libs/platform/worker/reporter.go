package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	"github.com/sluice-workflows/sluice/libs/platform/worker/inflight"
)

const (
	heartbeatInterval = time.Second
	// verdictTimeout is how long a report may go unanswered before it is sent again.
	verdictTimeout = time.Second
	resendPause    = 100 * time.Millisecond
)

var errStopped = errors.New("cancelled")

// held is a inflight.Attempt.
type held struct {
	entry   *inflight.Held
	command *events.Command
	message jetstream.Msg
	stop    context.CancelCauseFunc
	heard   chan struct{}
	owner   *reporter
	// began is set once an attempt that cannot be repeated has been allowed to begin.
	began    time.Time
	finished bool
}

func (h *held) Stop() { h.stop(errStopped) }

func (h *held) Heard() {
	_ = h.message.Ack() // if this is lost, the command comes again and is refused
	h.message = nil
	close(h.heard)
}

func (h *held) Released() {
	delete(h.owner.held, h)
	h.owner.holding.Done()
}

// A reporter gives a inflight.Book its clock and its connection.
type reporter struct {
	bus     *events.Bus
	worker  string
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	holding sync.WaitGroup

	mu   sync.Mutex
	book *inflight.Book
	held map[*held]bool
}

func startReporter(bus *events.Bus, worker string, log *slog.Logger) (*reporter, error) {
	r := &reporter{bus: bus, worker: worker, log: log, held: map[*held]bool{}}
	r.book = inflight.New(worker, func(shard int32) { go r.send(shard) })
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
	h := &held{command: command, message: message, stop: stop, heard: make(chan struct{}), owner: r}
	r.mu.Lock()
	defer r.mu.Unlock()
	h.entry = r.book.Hold(command, h)
	if h.entry == nil {
		_ = message.Ack()
		return nil
	}
	r.holding.Add(1)
	r.held[h] = true
	return h
}

// claim waits for the scheduler's word. The attempt may begin only if ctx is alive afterwards.
func (r *reporter) claim(ctx context.Context, h *held) {
	r.locked(func() { r.book.Claim(h.entry) })
	select {
	case <-h.heard:
	case <-ctx.Done():
	}
	r.locked(func() {
		if ctx.Err() == nil && !canBeRepeated(h.command) {
			h.began = time.Now()
		}
	})
}

func canBeRepeated(command *events.Command) bool {
	taskType := tasks.Named(command.Type)
	return taskType != nil && taskType.Class != tasks.Effect
}

func (r *reporter) finish(h *held, result record.Result) {
	r.locked(func() {
		h.finished = true
		r.book.Finish(h.entry, result)
	})
}

// stopRepeatable interrupts the attempts that can run again elsewhere, and those that have not begun.
func (r *reporter) stopRepeatable() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for h := range r.held {
		if h.began.IsZero() {
			h.stop(errShutdown)
		}
	}
}

// unrepeatable lists the others, oldest first, until their results are confirmed.
func (r *reporter) unrepeatable() (attempts []awaited) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for h := range r.held {
		if !h.began.IsZero() {
			name := fmt.Sprintf("%s of %s (run %s)", h.command.Label(), h.command.Scope.Workflow, h.command.Run)
			attempts = append(attempts, awaited{name: name, began: h.began, finished: h.finished})
		}
	}
	slices.SortFunc(attempts, byAge)
	return attempts
}

// awaitConfirmations reports whether all results were confirmed before ctx ended.
func (r *reporter) awaitConfirmations(ctx context.Context) bool {
	done := make(chan struct{})
	go func() { r.holding.Wait(); close(done) }()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *reporter) send(shard int32) {
	for r.ctx.Err() == nil {
		var parcel *inflight.Parcel
		r.locked(func() { parcel = r.book.Compose(shard) })
		if parcel == nil {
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
		retry.Sleep(r.ctx, resendPause)
	}
}
