package artifact

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/data/location/local"
)

// A Staging is a folder among a run's artifacts, in which the items of a task leave data for one another.
// It serves one attempt, which calls Keep after it writes a file by other means than Write, and Fetch before it reads one.
type Staging struct {
	// Dir is not made until something is written.
	Dir string

	store *Store
	ctx   context.Context
}

// Staging returns a task's staging folder, for as long as ctx lasts.
func (s *Store) Staging(ctx context.Context, run uuid.UUID, task string) Staging {
	if s.cache != nil {
		s.cache.retain(ctx, RunFolder(run))
	}
	return Staging{filepath.Join(s.runFolder(run).path("staged"), task), s, ctx}
}

// Keep returns once the file is safe, and all executors can fetch it.
func (s Staging) Keep(file string) error { return s.store.Keep(s.ctx, file) }

// Write replaces a file and keeps it. The folders above it are synced only with a folder's first file,
// so attempts that write side by side need one to have been written before them.
func (s Staging) Write(file string, write func(io.Writer) error) error {
	_, missing := os.Stat(filepath.Dir(file))
	if err := local.ReplaceFile(file, write); err != nil || missing == nil && s.store.cache == nil {
		return err
	}
	return s.Keep(file)
}

// KeepAs keeps a file under a second name, unless that name is taken: the first to get there wins.
func (s Staging) KeepAs(file, name string) (err error) {
	if s.store.cache == nil {
		err = os.Link(file, name)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = s.Keep(name)
		}
		return err
	}
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := s.store.uploadOnce(s.ctx, s.store.KeyOf(name), content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Fetch gives this machine the file as it was last kept. It is fs.ErrNotExist if there is none.
func (s Staging) Fetch(file string) error {
	if s.store.cache == nil {
		_, err := os.Stat(file)
		return err
	}
	return s.store.refresh(s.ctx, file)
}

// Names lists the files that have been kept in a folder.
func (s Staging) Names(dir string) (names []string, err error) {
	if s.store.cache != nil {
		err = s.store.list(s.ctx, s.store.KeyOf(dir), "/", func(key string) bool { names = append(names, path.Base(key)); return true })
		return names, err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// RemoveAll removes a folder for all executors.
func (s Staging) RemoveAll(dir string) error { return s.store.removeFolder(s.ctx, s.store.KeyOf(dir)) }
