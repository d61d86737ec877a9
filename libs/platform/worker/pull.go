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

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

const (
	// undeclaredPause paces the search for a named queue, which only exists once a task has used it.
	undeclaredPause = 250 * time.Millisecond
	// A busy executor reads ahead every busyInterval, and a stalled one every stalledInterval.
	busyInterval    = 50 * time.Millisecond
	stalledInterval = 200 * time.Millisecond
	// firstReadAhead doubles while the queue has more, so that replicas which read together get similar shares.
	firstReadAhead = 32
	infoTimeout    = time.Second
)

// announceQueues answers discovery requests for the named queues, and returns their full names.
func (w *worker) announceQueues(names []string) (queues []string, err error) {
	for _, name := range names {
		name = strings.TrimSpace(name)
		if err := tasks.CheckQueueName(name); err != nil {
			return nil, fmt.Errorf("SLUICE_QUEUES: %w", err)
		}
		queues = append(queues, tasks.NamedQueue(w.Queue, name))
	}
	slices.Sort(queues)
	queues = slices.Compact(queues)
	own := events.Presence{Service: w.Queue, Worker: w.reporter.worker, Queues: queues, Slots: w.Concurrency}
	return queues, service.AnswerDiscovery(w.bus, w.log, own, w.backlog.describe)
}

// pull takes commands until ctx ends, and then returns those that have not started.
func (w *worker) pull(ctx context.Context, queues []string) {
	var pulling sync.WaitGroup
	for _, queue := range queues {
		p := &puller{worker: w, queue: queue, alone: len(queues) == 1, readAhead: firstReadAhead}
		pulling.Go(func() { p.run(ctx) })
	}
	<-ctx.Done()
	w.backlog.close()
	pulling.Wait()
}

// A puller feeds the backlog from one queue.
//
// While slots are free, it asks for as many commands, so that other replicas get the rest. While none is, it reads
// ahead, since the broker delivers in order and the command that should start next may be far back.
type puller struct {
	*worker
	queue string
	// alone tells that the executor serves no other queue.
	alone bool
	// consumer is looked up again after any error.
	consumer jetstream.Consumer

	readAhead int
	// depth is how many commands the queue had when last asked.
	depth int
	// lastStarted is the backlog's count of starts at the last reading ahead.
	lastStarted int
	// offering tells that commands were offered to other replicas, and have not been read back.
	offering bool
}

func (p *puller) run(ctx context.Context) {
	slotFreed := p.backlog.newWaker()
	due := time.NewTimer(busyInterval)
	defer due.Stop()
	for ctx.Err() == nil {
		if p.backlog.load().free > 0 {
			p.withConsumer(ctx, p.fillSlots)
			if p.backlog.load().free > 0 {
				continue
			}
		}
		select {
		case <-ctx.Done():
		case <-slotFreed:
		case <-due.C:
			p.withConsumer(ctx, p.lookAhead)
			due.Reset(p.interval())
		}
	}
}

func (p *puller) interval() time.Duration {
	now := p.backlog.load()
	usesSpareSlots := now.started > p.lastStarted
	hasMoreToRead := p.readAhead > firstReadAhead
	p.lastStarted = now.started
	if now.stalled && !usesSpareSlots && !hasMoreToRead {
		return stalledInterval
	}
	return busyInterval
}

func (p *puller) withConsumer(ctx context.Context, use func(context.Context) error) {
	_ = retry.UntilSuccess(ctx, p.log, "pull commands", func() (err error) {
		if p.consumer == nil {
			p.consumer, err = p.bus.TaskConsumer(ctx, p.queue)
		}
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			retry.Sleep(ctx, undeclaredPause)
			return nil
		}
		if err == nil {
			err = use(ctx)
		}
		if err != nil {
			p.consumer = nil
		}
		return err
	})
}

func (p *puller) add(message jetstream.Msg) { p.backlog.add(p.queue, message, p.depth) }

// fillSlots waits for commands. Among several queues it asks for one, since the others may fill the slots meanwhile.
func (p *puller) fillSlots(ctx context.Context) error {
	wanted := p.backlog.load().free
	if wanted == 0 {
		return nil
	}
	if !p.alone {
		wanted = 1
	}
	return p.bus.Pull(ctx, p.consumer, wanted, p.add)
}

// lookAhead moves commands from the queue to the backlog, or back if another replica can start them sooner.
func (p *puller) lookAhead(ctx context.Context) error {
	p.backlog.tick()
	now := p.backlog.load()
	if now.free > 0 {
		return nil
	}
	if now.waiting > 0 && !p.offering {
		shared, err := p.share(ctx, now)
		if shared || err != nil {
			return err
		}
	}
	limit := p.readAhead
	if isFast := now.started-p.lastStarted > int(overflowRate*busyInterval/time.Second); isFast {
		// What overflows would come back more slowly than this executor works.
		limit = min(limit, maxBacklog-now.waiting)
	}
	if limit == 0 {
		return nil
	}
	count, err := p.bus.PullAvailable(p.consumer, limit, p.add)
	if count == limit {
		p.readAhead = min(2*p.readAhead, maxBacklog)
		return err
	}
	p.readAhead = firstReadAhead
	if p.offering {
		p.offering = false
		p.backlog.dropOffered(p.queue)
	}
	return err
}

// share returns commands to the queue if another replica has free slots, or may get some while this one is stalled.
func (p *puller) share(ctx context.Context, now load) (shared bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, infoTimeout)
	defer cancel()
	info, err := p.consumer.Info(ctx)
	if err != nil {
		return false, err
	}
	p.depth = int(info.NumPending) + info.NumAckPending
	othersHaveBacklogs := info.NumAckPending > now.waiting+now.running
	switch {
	case info.NumWaiting > 0:
		p.readAhead = firstReadAhead
		given := p.backlog.giveBack(p.queue, max(p.Concurrency, now.waiting/4))
		return given > 0, nil
	case now.stalled && othersHaveBacklogs && p.readAhead == firstReadAhead:
		p.offering = p.backlog.offer(p.queue, firstReadAhead/2) > 0
		return p.offering, nil
	default:
		return false, nil
	}
}
