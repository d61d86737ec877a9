package worker

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/batch"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/service"
)

const (
	// streamWait is how long a task waits for the log stream before it goes on without.
	streamWait = 5 * time.Second
	// streamTimeout bounds one request. A stream that is electing a leader does not answer, even once it has one.
	streamTimeout = time.Second
	// unsentTimeout is how long a stopping worker waits for a stream that is away.
	unsentTimeout = 30 * time.Second
	// maxCatchUp keeps a message of chunks that are sent again within the broker's limit, however they are escaped.
	maxCatchUp = 64 << 10
	// maxKeptLogs is how many bytes a worker keeps of the chunks that no gateway has stored.
	maxKeptLogs = 4 << 20
	// chunkOverhead is about what a kept chunk takes besides its text.
	chunkOverhead    = 200
	logCheckInterval = time.Second
	// Up to sharedChunks of at most shortChunk bytes go in one message.
	sharedChunks, shortChunk = 64, 1 << 10
)

// A logBuffer keeps each chunk until a gateway has stored it, and sends again what the broker may
// have lost. A chunk that arrives twice is stored once.
type logBuffer struct {
	bus   *events.Bus
	log   *slog.Logger
	short batch.Batcher[struct{}, record.LogChunk, uint64]

	// checking guards what the last check saw: when the stream was created, and the connection's session.
	checking sync.Mutex
	created  time.Time
	session  context.Context

	mu   sync.Mutex
	kept []*keptChunk
	size int
	// behind tells that the stream lacks some. New chunks then queue after those, and no task waits.
	behind bool
	// epoch counts the times that the stream may have been emptied.
	epoch int
}

func newLogBuffer(bus *events.Bus, log *slog.Logger) *logBuffer {
	b := &logBuffer{bus: bus, log: log, session: bus.Session()}
	b.short.MaxSize = sharedChunks
	b.short.Flush = func(_ struct{}, chunks []record.LogChunk) (uint64, error) {
		ctx, cancel := context.WithTimeout(context.Background(), streamWait)
		defer cancel()
		return b.store(ctx, chunks...)
	}
	return b
}

type keptChunk struct {
	record.LogChunk
	// number is its place in the stream in that epoch, or 0.
	number uint64
	epoch  int
}

// storeFor returns what stores an attempt's chunks. Unless the stream is away, all are in it before
// the attempt's result is sent. A log never fails a task: what has no room is counted, and the
// next chunk that has room gives the count.
func (b *logBuffer) storeFor(ctx context.Context, id record.AttemptID) func(text string) {
	seq, dropped := 0, 0
	return func(text string) {
		chunk := &keptChunk{LogChunk: record.LogChunk{AttemptID: id, Seq: seq, Time: time.Now(), Text: text}}
		seq++
		if dropped > 0 {
			chunk.Text = fmt.Sprintf("[%d bytes of log could not be stored]\n%s", dropped, text)
		}
		b.mu.Lock()
		behind := b.behind
		chunk.epoch = b.epoch
		b.mu.Unlock()
		if !behind {
			chunk.number = b.send(context.WithoutCancel(ctx), chunk)
		}
		isSafe := b.keep(chunk)
		if isSafe {
			dropped = 0
		} else {
			dropped += len(text)
		}
	}
}

// send returns 0 if the stream did not take the chunk.
func (b *logBuffer) send(ctx context.Context, chunk *keptChunk) (number uint64) {
	ctx, cancel := context.WithTimeout(ctx, streamWait)
	defer cancel()
	if len(chunk.Text) <= shortChunk {
		number, _ = b.short.Do(ctx, struct{}{}, chunk.LogChunk)
	} else {
		number, _ = b.store(ctx, chunk.LogChunk)
	}
	return number
}

func (b *logBuffer) store(ctx context.Context, chunks ...record.LogChunk) (number uint64, err error) {
	err = retry.UntilSuccess(ctx, b.log, "store a task's log", func() (err error) {
		number, err = b.storeOnce(ctx, chunks)
		return err
	})
	return number, err
}

func (b *logBuffer) storeOnce(ctx context.Context, chunks []record.LogChunk) (number uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	return b.bus.StoreLog(ctx, chunks)
}

func (c *keptChunk) size() int { return len(c.Text) + chunkOverhead }

// keep makes room by forgetting the oldest chunks that the stream has. It reports whether the chunk is now in the stream or the buffer.
func (b *logBuffer) keep(chunk *keptChunk) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.size+chunk.size() > maxKeptLogs && len(b.kept) > 0 && b.kept[0].number > 0 {
		b.size -= b.kept[0].size()
		b.kept[0] = nil
		b.kept = b.kept[1:]
	}
	if b.size+chunk.size() > maxKeptLogs {
		return chunk.number > 0
	}
	b.kept = append(b.kept, chunk)
	b.size += chunk.size()
	b.behind = b.behind || chunk.number == 0
	return true
}

func (b *logBuffer) watch(ctx context.Context) {
	for service.Tick(ctx, logCheckInterval) {
		b.check(ctx)
	}
}

// check forgets what gateways have stored, and sends what the stream lacks. It asks nothing of the broker while no chunk is kept.
func (b *logBuffer) check(ctx context.Context) {
	b.checking.Lock()
	defer b.checking.Unlock()
	b.mu.Lock()
	asked := slices.Clone(b.kept)
	b.mu.Unlock()
	if len(asked) == 0 {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	state, err := b.bus.LogState(bounded)
	if err != nil {
		return
	}
	if b.created.IsZero() && state.Created.Before(asked[0].Time) {
		b.created = state.Created
	}
	mayBeEmptied := b.session.Err() != nil || !state.Created.Equal(b.created)
	b.dropStored(asked, state, mayBeEmptied)
	b.created = state.Created
	b.session = b.bus.Session()
	b.catchUp(ctx)
}

// flush is for a worker that is about to end, and so could not send a chunk again. It waits until
// gateways have stored all: for unsentTimeout while the stream lacks some, and else for flushTimeout.
func (b *logBuffer) flush(ctx context.Context) {
	giveUp := time.Now().Add(flushTimeout)
	tellWait := sync.OnceFunc(func() { b.log.Warn("waiting for the log stream before stopping") })
	ctx, cancel := context.WithTimeout(ctx, unsentTimeout)
	defer cancel()
	backoff := retry.Backoff{First: time.Millisecond, Max: 200 * time.Millisecond}
	var left int
	for range backoff.Tries(ctx) {
		b.check(ctx)
		b.mu.Lock()
		left = len(b.kept)
		behind := b.behind
		b.mu.Unlock()
		if left == 0 {
			return
		}
		if behind {
			tellWait()
			giveUp = time.Now().Add(flushTimeout)
		}
		if time.Now().After(giveUp) {
			break
		}
	}
	b.log.Warn("stopping with logs that no gateway has stored", "chunks", left)
}

// dropStored forgets what gateways have stored. asked has the chunks from before state was read.
func (b *logBuffer) dropStored(asked []*keptChunk, state events.LogState, mayBeEmptied bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if mayBeEmptied || slices.ContainsFunc(asked, func(c *keptChunk) bool { return c.number > state.Last }) {
		b.epoch++
	}
	b.kept = slices.DeleteFunc(b.kept, func(c *keptChunk) bool {
		if c.epoch != b.epoch {
			c.number = 0
			b.behind = true
		}
		stored := c.number > 0 && c.number < state.First
		if stored {
			b.size -= c.size()
		}
		return stored
	})
}

// catchUp sends, in order, what the stream lacks.
func (b *logBuffer) catchUp(ctx context.Context) {
	for {
		b.mu.Lock()
		lacking := b.nextLacking()
		b.behind = len(lacking) > 0
		epoch := b.epoch
		b.mu.Unlock()
		if len(lacking) == 0 {
			return
		}
		chunks := make([]record.LogChunk, len(lacking))
		for i, chunk := range lacking {
			chunks[i] = chunk.LogChunk
		}
		number, err := b.storeOnce(ctx, chunks)
		if err != nil {
			return
		}
		b.mu.Lock()
		for _, chunk := range lacking {
			chunk.number = number
			chunk.epoch = epoch
		}
		b.mu.Unlock()
	}
}

// nextLacking returns one message's worth of the chunks that the stream lacks.
func (b *logBuffer) nextLacking() (lacking []*keptChunk) {
	size := 0
	for _, chunk := range b.kept {
		if chunk.number == 0 && size < maxCatchUp {
			lacking = append(lacking, chunk)
			size += chunk.size()
		}
	}
	return lacking
}
