package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// ReplaceFile writes a file under a hidden name beside path, and renames it once it is on disk.
// A failure leaves the old file, whose permissions the new one takes. Missing folders are made.
func ReplaceFile(path string, write func(io.Writer) error) error {
	return writeFile(path, location.Replace, write)
}

func writeFile(path string, taken location.IfTaken, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return location.NotAFile(path)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, location.PartName()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if exists {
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
	if err := rename(file.Name(), path, taken); err != nil {
		return err
	}
	return Sync(dir)
}

func rename(from, to string, taken location.IfTaken) error {
	if taken == location.Replace {
		return os.Rename(from, to)
	}
	return renameToNew(from, to)
}

// lookAndRename is renameToNew for a system that cannot do it in one step.
func lookAndRename(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}

// Sync waits until a file, or a folder's list of names, is on the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
