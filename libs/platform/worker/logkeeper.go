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
	// streamPatience is how long a task waits for the log stream before it goes on without.
	streamPatience = 5 * time.Second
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

// A logKeeper keeps each chunk until a gateway has stored it, and sends again what the broker may
// have lost. A chunk that arrives twice is stored once.
type logKeeper struct {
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
	// life counts the times that the stream may have been emptied.
	life int
}

func newLogKeeper(bus *events.Bus, log *slog.Logger) *logKeeper {
	k := &logKeeper{bus: bus, log: log, session: bus.Session()}
	k.short.MaxSize = sharedChunks
	k.short.Flush = func(_ struct{}, chunks []record.LogChunk) (uint64, error) {
		ctx, cancel := context.WithTimeout(context.Background(), streamPatience)
		defer cancel()
		return k.store(ctx, chunks...)
	}
	return k
}

type keptChunk struct {
	record.LogChunk
	// number is its place in the stream in that life, or 0.
	number uint64
	life   int
}

// storeFor returns what stores an attempt's chunks. Unless the stream is away, all are in it before
// the attempt's result is sent. A log never fails a task: what has no room is counted, and the
// count is told in the next chunk that has.
func (k *logKeeper) storeFor(ctx context.Context, id record.AttemptID) func(text string) {
	seq, dropped := 0, 0
	return func(text string) {
		chunk := &keptChunk{LogChunk: record.LogChunk{AttemptID: id, Seq: seq, Time: time.Now(), Text: text}}
		seq++
		if dropped > 0 {
			chunk.Text = fmt.Sprintf("[%d bytes of log could not be stored]\n%s", dropped, text)
		}
		k.mu.Lock()
		behind := k.behind
		chunk.life = k.life
		k.mu.Unlock()
		if !behind {
			chunk.number = k.send(context.WithoutCancel(ctx), chunk)
		}
		if k.keep(chunk) {
			dropped = 0
		} else {
			dropped += len(text)
		}
	}
}

// send returns 0 if the stream did not take the chunk.
func (k *logKeeper) send(ctx context.Context, chunk *keptChunk) (number uint64) {
	ctx, cancel := context.WithTimeout(ctx, streamPatience)
	defer cancel()
	if len(chunk.Text) <= shortChunk {
		number, _ = k.short.Do(ctx, struct{}{}, chunk.LogChunk)
	} else {
		number, _ = k.store(ctx, chunk.LogChunk)
	}
	return number
}

func (k *logKeeper) store(ctx context.Context, chunks ...record.LogChunk) (number uint64, err error) {
	err = retry.UntilSuccess(ctx, k.log, "store a task's log", func() (err error) {
		number, err = k.storeOnce(ctx, chunks)
		return err
	})
	return number, err
}

func (k *logKeeper) storeOnce(ctx context.Context, chunks []record.LogChunk) (number uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	return k.bus.StoreLog(ctx, chunks)
}

func (c *keptChunk) size() int { return len(c.Text) + chunkOverhead }

// keep makes room by forgetting the oldest chunks that the stream has. It reports whether the chunk is anywhere.
func (k *logKeeper) keep(chunk *keptChunk) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.size+chunk.size() > maxKeptLogs && len(k.kept) > 0 && k.kept[0].number > 0 {
		k.size, k.kept[0], k.kept = k.size-k.kept[0].size(), nil, k.kept[1:]
	}
	if k.size+chunk.size() > maxKeptLogs {
		return chunk.number > 0
	}
	k.kept, k.size, k.behind = append(k.kept, chunk), k.size+chunk.size(), k.behind || chunk.number == 0
	return true
}

func (k *logKeeper) watch(ctx context.Context) {
	for service.Tick(ctx, logCheckInterval) {
		k.check(ctx)
	}
}

// check forgets what gateways have stored, and sends what the stream lacks. It asks nothing of the broker while no chunk is kept.
func (k *logKeeper) check(ctx context.Context) {
	k.checking.Lock()
	defer k.checking.Unlock()
	k.mu.Lock()
	asked := slices.Clone(k.kept)
	k.mu.Unlock()
	if len(asked) == 0 {
		return
	}
	bounded, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	state, err := k.bus.LogState(bounded)
	if err != nil {
		return
	}
	if k.created.IsZero() && state.Created.Before(asked[0].Time) {
		k.created = state.Created
	}
	k.review(asked, state, k.session.Err() != nil || !state.Created.Equal(k.created))
	k.created = state.Created
	k.session = k.bus.Session()
	k.catchUp(ctx)
}

// flush is for a worker that is about to end, and so could not send a chunk again. It waits until
// gateways have stored all: for unsentTimeout while the stream lacks some, and else for flushTimeout.
func (k *logKeeper) flush(ctx context.Context) {
	giveUp := time.Now().Add(flushTimeout)
	tellWait := sync.OnceFunc(func() { k.log.Warn("waiting for the log stream before stopping") })
	ctx, cancel := context.WithTimeout(ctx, unsentTimeout)
	defer cancel()
	backoff := retry.Backoff{First: time.Millisecond, Max: 200 * time.Millisecond}
	var left int
	for range backoff.Tries(ctx) {
		k.check(ctx)
		k.mu.Lock()
		left = len(k.kept)
		behind := k.behind
		k.mu.Unlock()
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
	k.log.Warn("stopping with logs that no gateway has stored", "chunks", left)
}

// review forgets what gateways have stored. asked has the chunks from before state was read.
func (k *logKeeper) review(asked []*keptChunk, state events.LogState, renewed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if renewed || slices.ContainsFunc(asked, func(c *keptChunk) bool { return c.number > state.Last }) {
		k.life++
	}
	k.kept = slices.DeleteFunc(k.kept, func(c *keptChunk) bool {
		if c.life != k.life {
			c.number = 0
			k.behind = true
		}
		stored := c.number > 0 && c.number < state.First
		if stored {
			k.size -= c.size()
		}
		return stored
	})
}

// catchUp sends, in order, what the stream lacks.
func (k *logKeeper) catchUp(ctx context.Context) {
	for {
		k.mu.Lock()
		lacking := k.nextLacking()
		k.behind = len(lacking) > 0
		life := k.life
		k.mu.Unlock()
		if len(lacking) == 0 {
			return
		}
		chunks := make([]record.LogChunk, len(lacking))
		for i, chunk := range lacking {
			chunks[i] = chunk.LogChunk
		}
		number, err := k.storeOnce(ctx, chunks)
		if err != nil {
			return
		}
		k.mu.Lock()
		for _, chunk := range lacking {
			chunk.number = number
			chunk.life = life
		}
		k.mu.Unlock()
	}
}

// nextLacking returns one message's worth of the chunks that the stream lacks.
func (k *logKeeper) nextLacking() (lacking []*keptChunk) {
	size := 0
	for _, chunk := range k.kept {
		if chunk.number == 0 && size < maxCatchUp {
			lacking = append(lacking, chunk)
			size += chunk.size()
		}
	}
	return lacking
}
