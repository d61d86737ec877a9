package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"
)

// partPrefix starts the name of a file that ReplaceFile has not finished.
const partPrefix = ".sluice-"

// NewFolder makes an empty folder among a run's artifacts, for the files of the attempt that ctx is of, and returns its path.
func (s *Store) NewFolder(ctx context.Context, run uuid.UUID) (string, error) {
	if s.copies != nil {
		s.copies.hold(ctx, RunFolder(run))
	}
	dir := filepath.Join(s.runFolder(run).path("files"), uuid.NewString())
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return "", fmt.Errorf("make a folder among the run's artifacts: %w", err)
	}
	return dir, nil
}

// Keep returns once a file or a folder inside the store is safe from a power cut, and all executors can fetch it.
func (s *Store) Keep(ctx context.Context, name string) error {
	var group errgroup.Group
	group.SetLimit(transfers)
	err := filepath.WalkDir(name, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case s.copies == nil && (entry.IsDir() || entry.Type().IsRegular()):
			return syncPath(path) // which serves for a file too
		case entry.Type().IsRegular():
			group.Go(func() error { return s.uploadFile(ctx, path) })
		}
		return err
	})
	err = errors.Join(err, group.Wait())
	for err == nil && s.copies == nil && len(name) > len(s.dir) {
		name = filepath.Dir(name)
		err = syncPath(name)
	}
	return err
}

// KeyOf is the key of what is at a path inside the store.
func (s *Store) KeyOf(path string) string {
	key, _ := filepath.Rel(s.dir, path)
	return key
}

// ReplaceFile writes a file under a hidden name beside path, and renames it once it is on disk.
// A failure leaves the old file, whose permissions the new one takes. Missing folders are made.
func ReplaceFile(path string, write func(io.Writer) error) (err error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, statErr := os.Stat(path)
	if statErr == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is a folder, pipe or device, not a file", path)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, partPrefix+uuid.NewString()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if statErr == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		err = write(file)
	}
	if err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncPath(dir)
}
