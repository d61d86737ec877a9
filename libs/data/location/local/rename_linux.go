package local

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// renameToNew renames a file, unless the new name is taken.
func renameToNew(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	switch {
	case errors.Is(err, unix.EINVAL), errors.Is(err, unix.ENOSYS): // as on NFS
		return lookAndRename(from, to)
	case err != nil:
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	default:
		return nil
	}
}
