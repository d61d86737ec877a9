package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// An UnreadableError is a stored definition that this program cannot run.
// It wraps a [record.TooNewError] if a newer one can.
type UnreadableError struct{ error }

func (e UnreadableError) Unwrap() error { return e.error }

// Definition returns a version, from memory if it was read lately.
func (s *Workflows) Definition(ctx context.Context, version string) (*workflow.Workflow, error) {
	if cached, ok := s.versions.entries.Get(version); ok {
		return cached.workflow, nil
	}
	var compiled []byte
	if err := s.indexed.QueryRow(ctx, "SELECT compiled FROM sluice.versions WHERE version = $1", version).Scan(&compiled); err != nil {
		return nil, fmt.Errorf("read definition %s: %w", version, err)
	}
	w, err := workflow.Decode(compiled)
	if err != nil {
		return nil, UnreadableError{err}
	}
	s.versions.add(version, cachedVersion{w, int64(len(compiled))})
	return w, nil
}

// DefinitionIfReadable is Definition, but gives nil for a version that this program cannot run.
func (s *Workflows) DefinitionIfReadable(ctx context.Context, version string) (*workflow.Workflow, error) {
	w, err := s.Definition(ctx, version)
	if errors.As(err, new(UnreadableError)) {
		return nil, nil
	}
	return w, err
}

// cachedBytes bounds the stored size of the definitions that are kept in memory.
const cachedBytes = 64 << 20

// A versionCache drops the least recently used when it is full. Versions never change, so nothing in it is stale.
type versionCache struct {
	entries *lru.Cache[string, cachedVersion]
	size    atomic.Int64
}

type cachedVersion struct {
	workflow *workflow.Workflow
	size     int64
}

func newVersionCache() *versionCache {
	c := &versionCache{}
	// Only their size bounds the entries. The library refuses only a count below 1.
	c.entries, _ = lru.NewWithEvict(math.MaxInt, func(_ string, dropped cachedVersion) { c.size.Add(-dropped.size) })
	return c
}

func (c *versionCache) add(version string, entry cachedVersion) {
	known, _ := c.entries.ContainsOrAdd(version, entry)
	if known {
		return
	}
	c.size.Add(entry.size)
	for c.size.Load() > cachedBytes && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
}
