package store

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// An UnreadableError is a stored definition that this program cannot run.
// It wraps a [record.TooNewError] if a newer one can.
type UnreadableError struct{ error }

func (e UnreadableError) Unwrap() error { return e.error }

// Definition returns a version, from memory if it was read lately.
func (s *Workflows) Definition(ctx context.Context, version string) (*workflow.Workflow, error) {
	if w := s.versions.get(version); w != nil {
		return w, nil
	}
	var compiled []byte
	if err := s.pool.QueryRow(ctx, "SELECT compiled FROM sluice.versions WHERE version = $1", version).Scan(&compiled); err != nil {
		return nil, fmt.Errorf("read definition %s: %w", version, err)
	}
	w, err := workflow.Decode(compiled)
	if err != nil {
		return nil, UnreadableError{err}
	}
	s.versions.put(version, w, len(compiled))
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

// A versionCache starts afresh when it is full. Versions never change, so nothing in it is stale.
type versionCache struct {
	mu        sync.Mutex
	workflows map[string]*workflow.Workflow
	size      int
}

func (c *versionCache) get(version string) *workflow.Workflow {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.workflows[version]
}

func (c *versionCache) put(version string, w *workflow.Workflow, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workflows == nil || c.size+size > cachedBytes {
		c.workflows = map[string]*workflow.Workflow{}
		c.size = 0
	}
	c.workflows[version] = w
	c.size += size
}
