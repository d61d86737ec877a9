// Package batch lets callers that come together share one trip to a database or a broker.
// Alone, a caller waits for nobody; under load, a trip serves all who came during the one before.
package batch

import (
	"context"
	"sync"
)

// A Batcher makes one trip at a time for each key. A caller only joins a trip that has yet to
// begin, so no answer is older than its question. It is safe for concurrent use.
type Batcher[K comparable, Q, A any] struct {
	// Flush gives the one answer that all its callers share. It must end in bounded time.
	Flush func(key K, questions []Q) (A, error)
	// MaxSize bounds the questions of one trip, unless it is 0.
	MaxSize int

	mu sync.Mutex
	// waiting has an entry for each key with a trip under way: those that will follow it.
	waiting map[K][]*trip[Q, A]
}

type trip[Q, A any] struct {
	questions []Q
	done      chan struct{}
	answer    A
	err       error
}

// Do returns what the next trip gives. If ctx ends first, the question still travels.
func (c *Batcher[K, Q, A]) Do(ctx context.Context, key K, question Q) (answer A, _ error) {
	t := c.board(key, question)
	select {
	case <-t.done:
		return t.answer, t.err
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}

func (c *Batcher[K, Q, A]) board(key K, question Q) *trip[Q, A] {
	c.mu.Lock()
	defer c.mu.Unlock()
	trips, underWay := c.waiting[key]
	if len(trips) == 0 || len(trips[len(trips)-1].questions) == c.MaxSize {
		trips = append(trips, &trip[Q, A]{done: make(chan struct{})})
	}
	if c.waiting == nil {
		c.waiting = map[K][]*trip[Q, A]{}
	}
	c.waiting[key] = trips
	if !underWay {
		go c.travel(key)
	}
	last := trips[len(trips)-1]
	last.questions = append(last.questions, question)
	return last
}

func (c *Batcher[K, Q, A]) travel(key K) {
	for t := c.depart(key); t != nil; t = c.depart(key) {
		t.answer, t.err = c.Flush(key, t.questions)
		close(t.done)
	}
}

// depart closes the next trip to newcomers, and returns it. Without one, the key is forgotten.
func (c *Batcher[K, Q, A]) depart(key K) (next *trip[Q, A]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	trips := c.waiting[key]
	if len(trips) == 0 {
		delete(c.waiting, key)
		return nil
	}
	next, trips[0], c.waiting[key] = trips[0], nil, trips[1:]
	return next
}
