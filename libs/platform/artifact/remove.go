package artifact

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// RunsBefore lists the runs that have artifacts, and whose ids are below that one.
func (s *Store) RunsBefore(ctx context.Context, limit uuid.UUID) (runs []uuid.UUID, err error) {
	last := limit.String()
	see := func(key string) bool {
		name := path.Base(key)
		if run, err := uuid.Parse(name); err == nil && name < last {
			runs = append(runs, run)
		}
		return name < last
	}
	if s.cache != nil {
		err = s.list(ctx, "runs", "/", see)
		return runs, err
	}
	entries, err := os.ReadDir(filepath.Join(s.dir, "runs"))
	for _, entry := range entries {
		see(entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return runs, err
}

// RemoveRun removes a run's values, frames, files, staged data and working folder.
func (s *Store) RemoveRun(ctx context.Context, run uuid.UUID) error {
	return s.removeFolder(ctx, RunFolder(run))
}

// RemoveAllButWork is RemoveRun, but leaves the files in the working folder, and reports whether there are any.
func (s *Store) RemoveAllButWork(ctx context.Context, run uuid.UUID) (kept bool, err error) {
	if s.cache != nil {
		work := path.Join(RunFolder(run), workFolder) + "/"
		err = s.deleteObjects(ctx, RunFolder(run), func(key string) bool {
			isWork := strings.HasPrefix(key, work)
			kept = kept || isWork
			return !isWork
		})
		return kept, err
	}
	folder := s.runFolder(run)
	if files, err := os.ReadDir(folder.path(workFolder)); len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return false, s.RemoveRun(ctx, run)
	}
	entries, err := os.ReadDir(string(folder))
	for _, entry := range entries {
		if entry.Name() != workFolder {
			err = errors.Join(err, os.RemoveAll(folder.path(entry.Name())))
		}
	}
	return true, err
}

// Remove removes what Put stored, if it is there.
func (s *Store) Remove(ctx context.Context, key string) error { return s.deleteObject(ctx, key) }

func (s *Store) removeFolder(ctx context.Context, folder string) error {
	if err := os.RemoveAll(filepath.Join(s.dir, folder)); err != nil || s.cache == nil {
		return err
	}
	return s.deleteObjects(ctx, folder, func(string) bool { return true })
}

func (s *Store) deleteObjects(ctx context.Context, folder string, chosen func(key string) bool) error {
	var deletions errgroup.Group
	deletions.SetLimit(maxTransfers)
	err := s.list(ctx, folder, "", func(key string) bool {
		if chosen(key) {
			deletions.Go(func() error { return s.deleteObject(ctx, key) })
		}
		return true
	})
	return errors.Join(err, deletions.Wait())
}
