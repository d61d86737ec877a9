// Package batch sends requests together. Those that arrive while a flush is in flight go in the next one.
// A lone request is sent at once.
package batch

import (
	"context"
	"sync"
)

// A Batcher runs one flush at a time for each key. A request only joins a batch whose flush has yet to
// begin, so its result is never from before it was made. It is safe for concurrent use.
type Batcher[K comparable, Request, Result any] struct {
	// Flush gives the one result that all the requests share. It must end in bounded time.
	Flush func(key K, requests []Request) (Result, error)
	// MaxSize bounds the requests of one batch, unless it is 0.
	MaxSize int

	mu sync.Mutex
	// waiting has an entry for each key with a flush in flight: the batches that will follow it.
	waiting map[K][]*batch[Request, Result]
}

type batch[Request, Result any] struct {
	requests []Request
	done     chan struct{}
	result   Result
	err      error
}

// Do adds a request to the next batch, and returns that batch's result. If ctx ends first, the request is still sent.
func (b *Batcher[K, Request, Result]) Do(ctx context.Context, key K, request Request) (result Result, _ error) {
	own := b.add(key, request)
	select {
	case <-own.done:
		return own.result, own.err
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}

func (b *Batcher[K, Request, Result]) add(key K, request Request) *batch[Request, Result] {
	b.mu.Lock()
	defer b.mu.Unlock()
	batches, isFlushing := b.waiting[key]
	if len(batches) == 0 || len(batches[len(batches)-1].requests) == b.MaxSize {
		batches = append(batches, &batch[Request, Result]{done: make(chan struct{})})
	}
	if b.waiting == nil {
		b.waiting = map[K][]*batch[Request, Result]{}
	}
	b.waiting[key] = batches
	if !isFlushing {
		go b.flushAll(key)
	}
	last := batches[len(batches)-1]
	last.requests = append(last.requests, request)
	return last
}

func (b *Batcher[K, Request, Result]) flushAll(key K) {
	for next := b.takeNext(key); next != nil; next = b.takeNext(key) {
		next.result, next.err = b.Flush(key, next.requests)
		close(next.done)
	}
}

// takeNext closes the oldest batch to further requests, and returns it. If there is none, it forgets the key.
func (b *Batcher[K, Request, Result]) takeNext(key K) *batch[Request, Result] {
	b.mu.Lock()
	defer b.mu.Unlock()
	batches := b.waiting[key]
	if len(batches) == 0 {
		delete(b.waiting, key)
		return nil
	}
	next := batches[0]
	batches[0] = nil
	b.waiting[key] = batches[1:]
	return next
}
