package artifact

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"golang.org/x/sync/singleflight"
)

const (
	cachePrefix = "sluice-artifacts-"
	// idleTimeout is how long a run's files are kept for its next task.
	idleTimeout = 30 * time.Second
)

// localCache is a folder in which one process keeps local copies of a bucket's objects. It has the same layout as
// a folder store. A run's files, or a bundle, are evicted soon after their last use.
type localCache struct {
	dir      string
	lock     *flock.Flock
	fetching singleflight.Group

	mu     sync.Mutex
	leases map[string]*lease
}

type lease struct {
	users  int
	expiry *time.Timer
	// work is set for a run whose working folder is here.
	work *mirror
}

// newLocalCache creates this process's cache folder, and removes those left by processes that were killed.
func newLocalCache() (*localCache, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	others, _ := filepath.Glob(filepath.Join(temporary, cachePrefix+"*"))
	for _, dir := range others {
		lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_RDWR))
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(dir)
		}
		_ = lock.Close()
	}
	// Lock the folder before renaming it, so that no other process takes it for an abandoned one.
	unnamed, err := os.MkdirTemp(temporary, "sluice-")
	if err != nil {
		return nil, err
	}
	c := &localCache{dir: filepath.Join(temporary, cachePrefix+uuid.NewString()), lock: flock.New(filepath.Join(unnamed, "lock")), leases: map[string]*lease{}}
	err = c.lock.Lock()
	if err == nil {
		err = os.Rename(unnamed, c.dir)
	}
	return c, err
}

func (c *localCache) close() error { return errors.Join(os.RemoveAll(c.dir), c.lock.Close()) }

// retain keeps the local copy of key, and the other files of its run, from eviction until ctx ends.
func (c *localCache) retain(ctx context.Context, key string) *lease {
	if parts := strings.SplitN(key, "/", 3); len(parts) == 3 {
		key = parts[0] + "/" + parts[1]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.leases[key]
	if h == nil {
		h = &lease{work: newMirror()}
		h.expiry = time.AfterFunc(idleTimeout, func() { c.evict(key, h) })
		c.leases[key] = h
	}
	h.users++
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		h.users--
		if h.users == 0 {
			h.expiry.Reset(idleTimeout)
		}
	})
	return h
}

func (c *localCache) evict(key string, h *lease) {
	aside := c.newName()
	defer os.RemoveAll(aside) // once the lock is free
	c.mu.Lock()
	defer c.mu.Unlock()
	if h.users == 0 && c.leases[key] == h {
		delete(c.leases, key)
		_ = os.Rename(filepath.Join(c.dir, key), aside)
	}
}

func (c *localCache) newName() string { return filepath.Join(c.dir, uuid.NewString()) }

// writeTemporary writes a file outside any run's folder. It backdates the modification time, so that even an
// immediate second write changes it.
func (c *localCache) writeTemporary(write func(io.Writer) error) (path string, err error) {
	file, err := os.OpenFile(c.newName(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return "", err
	}
	err = errors.Join(write(file), file.Close())
	if err == nil {
		err = os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-time.Second))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

// Fetch returns the local path of the file with that key. The path is valid until ctx ends.
func (s *Store) Fetch(ctx context.Context, key string) (string, error) {
	if !filepath.IsLocal(key) {
		return "", errors.New(key + " is outside the store")
	}
	key = filepath.Clean(key)
	path := filepath.Join(s.dir, key)
	if s.cache == nil {
		return path, nil
	}
	h := s.cache.retain(ctx, key)
	if parts := strings.Split(key, "/"); len(parts) > 2 && parts[2] == workFolder {
		return path, h.work.open(ctx, s, parts[0]+"/"+parts[1], "")
	}
	// Attempts share the download, so the end of one must not cut it short.
	fetched := s.cache.fetching.DoChan(key, func() (any, error) {
		if _, err := os.Stat(path); err == nil {
			return nil, nil
		}
		return nil, s.refresh(context.WithoutCancel(ctx), path)
	})
	select {
	case result := <-fetched:
		return path, result.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// refresh replaces the copy at path with what the bucket has.
func (s *Store) refresh(ctx context.Context, path string) error {
	part, err := s.download(ctx, s.KeyOf(path))
	if err != nil {
		return err
	}
	defer os.Remove(part)
	if err := os.MkdirAll(filepath.Dir(path), 0o770); err != nil {
		return err
	}
	return os.Rename(part, path)
}
