package scope

import (
	"context"
	"sync"
)

// A convoy lets callers that want the same thing share one fetch, but only one that begins after they
// asked: so none gets an answer that is older than its question. Alone, a caller waits for nobody.
type convoy[V any] struct {
	mu sync.Mutex
	// next has an entry for each key that is being fetched: the trip that will follow, if anyone waits for one.
	next map[string]*trip[V]
}

type trip[V any] struct {
	fetch func() (V, error)
	done  chan struct{}
	value V
	err   error
}

// join returns what fetch, or another caller's, gives.
func (c *convoy[V]) join(ctx context.Context, key string, fetch func() (V, error)) (value V, _ error) {
	c.mu.Lock()
	t, underWay := c.next[key]
	if t == nil {
		t = &trip[V]{fetch: fetch, done: make(chan struct{})}
	}
	if c.next == nil {
		c.next = map[string]*trip[V]{}
	}
	if c.next[key] = t; !underWay {
		go c.travel(key)
	}
	c.mu.Unlock()
	select {
	case <-t.done:
		return t.value, t.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (c *convoy[V]) travel(key string) {
	for {
		c.mu.Lock()
		t := c.next[key]
		if c.next[key] = nil; t == nil {
			delete(c.next, key)
			c.mu.Unlock()
			return
		}
		c.mu.Unlock()
		t.value, t.err = t.fetch()
		close(t.done)
	}
}
