package local

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// statBatch is how many names one goroutine describes.
const statBatch = 4096

// List describes each file while the folder is open, which spares the system a walk down the folder's path for each.
func (disk) List(ctx context.Context, folder, prefix string) ([]fs.DirEntry, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	opened, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, markMissing(err)
	}
	defer opened.Close()
	names, err := opened.Readdirnames(-1)
	if err != nil {
		return nil, markMissing(err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	described := make([]entry, len(names))
	entries := make([]fs.DirEntry, len(names))
	for i, name := range names {
		described[i].name = name
		entries[i] = &described[i]
	}
	descriptor := int(opened.Fd())
	var batches errgroup.Group
	batches.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(described, statBatch) {
		batches.Go(func() error {
			for i := 0; i < len(batch) && ctx.Err() == nil; i++ {
				batch[i].describe(descriptor, folder)
			}
			return context.Cause(ctx)
		})
	}
	return entries, batches.Wait()
}

// An entry is a name in a folder. It is its own [fs.FileInfo].
type entry struct {
	name string
	size int64
	mode fs.FileMode
	// modified is as the system gives it.
	modified unix.Timespec
	// err is why it could not be described. Its type is then unknown, so it counts as a link: one must ask what that leads to.
	err error
}

func (e *entry) describe(descriptor int, folder string) {
	var stat unix.Stat_t
	if err := unix.Fstatat(descriptor, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		e.mode = fs.ModeSymlink
		e.err = &fs.PathError{Op: "lstat", Path: filepath.Join(folder, e.name), Err: err}
		return
	}
	e.size = stat.Size
	e.modified = stat.Mtim
	e.mode = fs.FileMode(stat.Mode) & fs.ModePerm
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		e.mode |= fs.ModeDir
	case unix.S_IFLNK:
		e.mode |= fs.ModeSymlink
	default:
		e.mode |= fs.ModeIrregular
	}
}

func (e *entry) Name() string               { return e.name }
func (e *entry) Size() int64                { return e.size }
func (e *entry) Mode() fs.FileMode          { return e.mode }
func (e *entry) Type() fs.FileMode          { return e.mode.Type() }
func (e *entry) IsDir() bool                { return e.mode.IsDir() }
func (e *entry) ModTime() time.Time         { return time.Unix(e.modified.Unix()) }
func (e *entry) Sys() any                   { return nil }
func (e *entry) Info() (fs.FileInfo, error) { return e, e.err }
