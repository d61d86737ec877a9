package worker

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker/fairshare"
)

const (
	// maxBacklog and maxBacklogBytes bound the commands that an executor keeps while they wait for a slot.
	maxBacklog      = 4096
	maxBacklogBytes = 32 << 20
	// Commands past those bounds go back to the queue, and come again at about this rate a second.
	overflowRate = 1000
	// extendAfter is how often the broker is told that a waiting command is still in hand. It waits five seconds for that.
	extendAfter = 2 * time.Second
	// maxHolders bounds an answer to a discovery request.
	maxHolders = 20
)

// A delivery is a command that the broker has given to this executor. It stays in its queue until it is acknowledged.
type delivery struct {
	message jetstream.Msg
	id      deliveryID
	// arrived is when it first came, and extended when the broker's time-out for it last began.
	arrived, extended time.Time
	// offered marks one that has been returned to the broker, but is kept until it is known that another replica took it.
	offered bool
}

// A deliveryID is the same each time that the broker delivers one message. A new stream uses the same sequence numbers.
type deliveryID struct {
	sequence uint64
	stored   int64
}

type entry = fairshare.Entry[delivery]

// A backlog starts each command as soon as it gets a slot, and keeps it until then. It is safe for concurrent use.
type backlog struct {
	// start begins an attempt, and must return at once. The attempt calls finish when it is over.
	start func(*entry)

	mu      sync.Mutex
	slots   *fairshare.Slots[delivery]
	waiting map[deliveryID]*entry
	bytes   int
	// started counts the commands that have had a slot.
	started int
	closed  bool
	// wakers are signalled when a slot comes free and nothing waits for it.
	wakers []chan struct{}
}

func newBacklog(slots int, start func(*entry)) *backlog {
	return &backlog{start: start, slots: fairshare.New[delivery](slots), waiting: map[deliveryID]*entry{}}
}

// newWaker returns a channel that is signalled when a slot has come free.
func (b *backlog) newWaker() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	waker := make(chan struct{}, 1)
	b.wakers = append(b.wakers, waker)
	return waker
}

// add takes a command from a queue that has about depth of them.
func (b *backlog) add(queue string, message jetstream.Msg, depth int) {
	metadata, err := message.Metadata()
	if err != nil {
		return // it is not from a stream, and so no command
	}
	id := deliveryID{metadata.Sequence.Stream, metadata.Timestamp.UnixNano()}
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		_ = message.Nak()
		return
	}
	if known := b.waiting[id]; known != nil {
		known.Command = delivery{message: message, id: id, arrived: known.Command.arrived, extended: now}
		return
	}
	added := &entry{
		Queue: queue, Flow: events.FlowOf(message.Headers()), Sequence: id.sequence,
		Command: delivery{message: message, id: id, arrived: now, extended: now},
	}
	b.slots.Add(added)
	b.waiting[id] = added
	b.bytes += len(message.Data())
	b.startAll(now)
	for len(b.waiting) > maxBacklog || b.bytes > maxBacklogBytes {
		last := b.slots.Last()
		b.remove(last)
		_ = last.Command.message.NakWithDelay(overflowDelay(depth))
	}
}

// overflowDelay is random, so that commands which were returned together come back evenly.
func overflowDelay(depth int) time.Duration {
	return time.Second + rand.N(2*time.Duration(depth+1)*time.Second/overflowRate)
}

func (b *backlog) remove(e *entry) {
	b.slots.Remove(e)
	b.forget(e)
}

func (b *backlog) forget(e *entry) {
	delete(b.waiting, e.Command.id)
	b.bytes -= len(e.Command.message.Data())
}

func (b *backlog) startAll(now time.Time) {
	for {
		next := b.slots.Start(now)
		if next == nil {
			return
		}
		b.forget(next)
		b.started++
		b.start(next)
	}
}

// finish passes on the slot of an attempt that is over.
func (b *backlog) finish(e *entry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.slots.Finish(e)
	b.startAll(time.Now())
	if b.slots.Free() == 0 {
		return
	}
	for _, waker := range b.wakers {
		select {
		case waker <- struct{}{}:
		default:
		}
	}
}

// A load is the state of a backlog at one moment.
type load struct {
	free, running, waiting, started int
	stalled                         bool
}

func (b *backlog) load() load {
	b.mu.Lock()
	defer b.mu.Unlock()
	return load{free: b.slots.Free(), running: b.slots.Running(), waiting: b.slots.Waiting(), started: b.started, stalled: b.slots.Stalled(time.Now())}
}

// describe fills in what an answer to a discovery request says of the slots.
func (b *backlog) describe(presence *events.Presence) {
	b.mu.Lock()
	defer b.mu.Unlock()
	holders := b.slots.Holders()
	presence.Holders = holders[:min(len(holders), maxHolders)]
	presence.Busy = b.slots.Running()
	presence.Stopping = b.closed
}

// tick does what depends on time alone: it starts commands in spare slots, and keeps the broker from delivering waiting ones again.
func (b *backlog) tick() {
	now := time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.startAll(now)
	for _, e := range b.waiting {
		if now.Sub(e.Command.extended) >= extendAfter && !e.Command.offered {
			e.Command.extended = now
			_ = e.Command.message.InProgress() // if this is lost, the command comes again
		}
	}
}

// giveBack returns the first n of a queue's commands to the broker, for a replica that has free slots.
func (b *backlog) giveBack(queue string, n int) (given int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.slots.First(queue, n)
	for _, e := range first {
		b.remove(e)
		_ = e.Command.message.Nak()
	}
	return len(first)
}

// offer is giveBack when no replica may want the commands. They keep their places here until dropOffered.
func (b *backlog) offer(queue string, n int) (offered int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := b.slots.First(queue, n)
	for _, e := range first {
		e.Command.offered = true
		_ = e.Command.message.Nak()
	}
	return len(first)
}

// dropOffered forgets the offered commands that have not come back, because another replica has them.
func (b *backlog) dropOffered(queue string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.waiting {
		if e.Queue == queue && e.Command.offered {
			b.remove(e)
		}
	}
}

// close returns all waiting commands to the broker, and any that arrive later.
func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	for b.slots.Waiting() > 0 {
		last := b.slots.Last()
		b.remove(last)
		_ = last.Command.message.Nak()
	}
}
