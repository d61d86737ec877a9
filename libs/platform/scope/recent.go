package scope

import (
	"slices"
	"sync"
	"time"
)

// recent keeps the last few values that were loaded, for a time. Callers that
// want one at once share the load.
type recent[K comparable, V any] struct {
	size int
	life time.Duration

	mu      sync.Mutex
	entries []*recentEntry[K, V]
}

type recentEntry[K comparable, V any] struct {
	key  K
	load func() (V, error)
}

func (r *recent[K, V]) get(key K, load func() (V, error)) (V, error) {
	value, err := r.entry(key, load).load()
	if err != nil {
		r.forget(key)
	}
	return value, err
}

func (r *recent[K, V]) entry(key K, load func() (V, error)) *recentEntry[K, V] {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range r.entries {
		if entry.key == key {
			return entry
		}
	}
	if len(r.entries) == r.size {
		r.entries = slices.Delete(r.entries, 0, 1)
	}
	entry := &recentEntry[K, V]{key, sync.OnceValues(load)}
	r.entries = append(r.entries, entry)
	time.AfterFunc(r.life, func() { r.forget(key) })
	return entry
}

func (r *recent[K, V]) forget(key K) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = slices.DeleteFunc(r.entries, func(entry *recentEntry[K, V]) bool { return entry.key == key })
}
