package transfer

import (
	"sync"
	"time"
)

// idleTimeout is how long a session or a plan is kept for the next step.
const idleTimeout = 2 * time.Second

// sharedCache holds values that attempts use together, each until it has been idle for a while.
type sharedCache[T any] struct {
	// close, if set, ends a value.
	close func(T)

	mu      sync.Mutex
	entries map[string]*cacheEntry[T]
}

type cacheEntry[T any] struct {
	// opening is held by the one user who is making the value.
	opening sync.Mutex
	value   T
	isOpen  bool
	users   int
	timer   *time.Timer
}

// use returns the key's value, and calls open to make it if there is none. An error is not cached.
func (s *sharedCache[T]) use(key string, idle time.Duration, open func() (T, error)) (_ T, release func(), err error) {
	s.mu.Lock()
	if s.entries == nil {
		s.entries = map[string]*cacheEntry[T]{}
	}
	if s.entries[key] == nil {
		s.entries[key] = &cacheEntry[T]{}
	}
	entry := s.entries[key]
	entry.users++
	if entry.timer != nil {
		entry.timer.Stop()
	}
	s.mu.Unlock()

	entry.opening.Lock()
	if !entry.isOpen {
		entry.value, err = open()
		entry.isOpen = err == nil
	}
	value := entry.value
	entry.opening.Unlock()
	release = func() { s.release(key, entry, idle) }
	if err != nil {
		release()
	}
	return value, release, err
}

func (s *sharedCache[T]) release(key string, entry *cacheEntry[T], idle time.Duration) {
	s.mu.Lock()
	entry.users--
	if entry.users == 0 && idle > 0 {
		entry.timer = time.AfterFunc(idle, func() { s.closeIf(func(own string) bool { return own == key }) })
	}
	s.mu.Unlock()
	if idle == 0 {
		s.closeIf(func(own string) bool { return own == key })
	}
}

func (s *sharedCache[T]) closeIdle() { s.closeIf(func(string) bool { return true }) }

func (s *sharedCache[T]) closeIf(chosen func(key string) bool) {
	var idle []T
	s.mu.Lock()
	for key, entry := range s.entries {
		if entry.users == 0 && chosen(key) {
			delete(s.entries, key)
			if entry.isOpen && s.close != nil {
				idle = append(idle, entry.value)
			}
		}
	}
	s.mu.Unlock()
	for _, value := range idle {
		s.close(value)
	}
}
