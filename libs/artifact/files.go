package artifact

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
)

// NewFolder makes an empty folder among a run's artifacts, for the files of one attempt, and returns its path.
func (s *Store) NewFolder(run uuid.UUID) (string, error) {
	dir := filepath.Join(s.runFolder(run).path("files"), uuid.NewString())
	if err := os.MkdirAll(dir, 0o770); err != nil {
		return "", fmt.Errorf("make a folder among the run's artifacts: %w", err)
	}
	return dir, nil
}

// SyncFolder puts on disk the names in a folder from NewFolder, and the way to it.
func (s *Store) SyncFolder(dir string) error {
	for ; len(dir) > len(s.dir); dir = filepath.Dir(dir) {
		if err := syncDir(dir); err != nil {
			return err
		}
	}
	return syncDir(s.dir)
}

// SyncFiles is SyncFolder for a folder whose files another program has written.
func (s *Store) SyncFiles(dir string) error {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return err
		}
		return syncDir(path) // which serves for a file too
	})
	if err != nil {
		return err
	}
	return s.SyncFolder(filepath.Dir(dir))
}

// Path is where this machine has the object with that key.
func (s *Store) Path(key string) string { return filepath.Join(s.dir, key) }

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
	file, err := os.OpenFile(filepath.Join(dir, ".sluice-"+uuid.NewString()+".part"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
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
	return syncDir(dir)
}
