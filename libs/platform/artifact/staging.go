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

// A Staging is a folder among a run's artifacts, through which the items of a task exchange data. Each value
// serves one attempt. Call Keep after writing a file other than with Write, and Fetch before reading one.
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

// Keep makes the file durable, and available to all executors, before it returns.
func (s Staging) Keep(file string) error { return s.store.Keep(s.ctx, file) }

// Write replaces a file durably. Parent folders are synced only when a folder's first file is written, so write
// one file before concurrent attempts write theirs.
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

// Fetch makes the latest stored version of the file available locally. It returns fs.ErrNotExist if there is none.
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
		err = s.store.list(s.ctx, s.store.KeyOf(dir), "/", func(key string) bool {
			names = append(names, path.Base(key))
			return true
		})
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
