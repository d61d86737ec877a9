package artifact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/data/location/local"
)

// NewFolder creates an empty folder among a run's artifacts for one attempt's files, and returns its path. ctx is
// the attempt's context.
func (s *Store) NewFolder(ctx context.Context, run uuid.UUID) (string, error) {
	if s.cache != nil {
		s.cache.retain(ctx, RunFolder(run))
	}
	dir := filepath.Join(s.runFolder(run).path("files"), uuid.NewString())
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return "", fmt.Errorf("make a folder among the run's artifacts: %w", err)
	}
	return dir, nil
}

// Keep makes a file or folder inside the store durable, and available to all executors, before it returns.
func (s *Store) Keep(ctx context.Context, name string) error {
	var group errgroup.Group
	group.SetLimit(maxTransfers)
	err := filepath.WalkDir(name, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case s.cache == nil && (entry.IsDir() || entry.Type().IsRegular()):
			return local.Sync(path) // which serves for a file too
		case entry.Type().IsRegular():
			group.Go(func() error { return s.uploadFile(ctx, path) })
		}
		return err
	})
	err = errors.Join(err, group.Wait())
	for err == nil && s.cache == nil && len(name) > len(s.dir) {
		name = filepath.Dir(name)
		err = local.Sync(name)
	}
	return err
}

// KeyOf returns the key for a path inside the store.
func (s *Store) KeyOf(path string) string {
	key, _ := filepath.Rel(s.dir, path)
	return key
}
