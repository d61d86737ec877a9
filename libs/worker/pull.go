package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/events"
	"github.com/sluice-workflows/sluice/libs/service"
	"github.com/sluice-workflows/sluice/libs/tasks"
)

// undeclaredPause paces the search for a named queue, which only exists once a task has used it.
const undeclaredPause = 250 * time.Millisecond

// attend answers roll calls for the named queues, and returns their full names.
func (w *worker) attend(names []string) (queues []string, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if err := tasks.CheckQueueName(name); err != nil {
			return nil, fmt.Errorf("SLUICE_QUEUES: %w", err)
		}
		queues = append(queues, tasks.NamedQueue(w.Queue, name))
	}
	slices.Sort(queues)
	queues = slices.Compact(queues)
	own := events.Presence{Service: w.Queue, Worker: w.reporter.worker, Queues: queues, Slots: cap(w.slots)}
	return queues, service.AnswerRoll(w.bus, w.log, own, func() int { return int(w.busy.Load()) })
}

// pull takes commands until ctx ends. Attempts run under working.
func (w *worker) pull(ctx, working context.Context, queues []string) {
	start := func(message jetstream.Msg) {
		w.attempts.Go(func() {
			w.busy.Add(1)
			defer func() { w.busy.Add(-1); <-w.slots }()
			w.take(ctx, working, message)
		})
	}
	if len(queues) == 1 {
		w.pullAlone(ctx, &source{worker: w, queue: queues[0]}, start)
		return
	}
	var pulling sync.WaitGroup
	for _, queue := range queues {
		pulling.Go(func() { w.pullAmongOthers(ctx, &source{worker: w, queue: queue}, start) })
	}
	pulling.Wait()
}

// pullAlone asks for as many commands as there are free slots, and no more, so that
// other replicas get the rest.
func (w *worker) pullAlone(ctx context.Context, from *source, start func(jetstream.Msg)) {
	for free := w.reserveSlots(ctx); free > 0; free = w.reserveSlots(ctx) {
		from.pull(ctx, &free, start)
		for range free {
			<-w.slots
		}
	}
}

// pullAmongOthers reserves nothing, since an empty queue would keep slots from the others.
// It asks for one command whenever a slot is free, and that one may have to wait its turn.
func (w *worker) pullAmongOthers(ctx context.Context, from *source, start func(jetstream.Msg)) {
	for w.reserveSlot(ctx) {
		<-w.slots
		from.pull(ctx, new(1), func(message jetstream.Msg) {
			if w.reserveSlot(ctx) {
				start(message)
			} else {
				_ = message.Nak()
			}
		})
	}
}

// A source is one queue's consumer, which is looked up again after any error.
type source struct {
	*worker
	queue    string
	consumer jetstream.Consumer
}

// pull asks for at most *wanted commands, and counts that down as they come.
func (s *source) pull(ctx context.Context, wanted *int, handle func(jetstream.Msg)) {
	_ = service.Retry(ctx, s.log, "pull commands", func() (err error) {
		if s.consumer == nil {
			s.consumer, err = s.bus.TaskConsumer(ctx, s.queue)
		}
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			service.Sleep(ctx, undeclaredPause)
			return nil
		}
		if err == nil && *wanted > 0 {
			err = s.bus.Pull(ctx, s.consumer, *wanted, func(message jetstream.Msg) {
				*wanted--
				handle(message)
			})
		}
		if err != nil {
			s.consumer = nil
		}
		return err
	})
}

// reserveSlot waits for a free slot and takes it. It returns false once ctx has ended.
func (w *worker) reserveSlot(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case w.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// reserveSlots is reserveSlot, but takes all the slots that are free, and counts them.
func (w *worker) reserveSlots(ctx context.Context) int {
	if !w.reserveSlot(ctx) {
		return 0
	}
	for reserved := 1; ; reserved++ {
		select {
		case w.slots <- struct{}{}:
		default:
			return reserved
		}
	}
}
