package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

// A File is a path in a location. It may be a folder, or not exist.
// Two files from one [Resolver] are equal if they have the same place, path and version.
type File struct {
	Location Location
	Path     string
	// Version, if set, is the one that the file must still have when it is read. Any other gives [ErrChanged].
	Version string
}

// Name is the last element of the path.
func (f File) Name() string { return path.Base(f.Path) }

// URI names the file in a task's output.
func (f File) URI() string { return f.Location.URI(f.Path) }

// IsLocal reports whether Path is one on this machine.
func (f File) IsLocal() bool {
	_, isLocal := f.Location.(Local)
	return isLocal
}

// String names the file in a message: by its path on this machine, or else by its URI.
func (f File) String() string {
	if f.IsLocal() {
		return f.Path
	}
	return f.URI()
}

// Join names a file in the folder f.
func (f File) Join(name string) File {
	return File{Location: f.Location, Path: path.Join(f.Path, name)}
}

// Stat is [Location.Stat].
func (f File) Stat(ctx context.Context) (fs.FileInfo, error) {
	info, err := f.Location.Stat(ctx, f.Path)
	return info, f.named(err)
}

// Read is [Location.Read], of the file's Version.
func (f File) Read(ctx context.Context, consume func(Content) error) error {
	err := f.Location.Read(ctx, f.Path, func(content Content) error {
		if err := CheckVersion(f.Version, content.Version); err != nil {
			return err
		}
		return consume(content)
	})
	if f.Version != "" && errors.Is(err, ErrWrittenTo) {
		err = ErrChanged
	}
	return f.named(err)
}

// Replace is [Location.Replace]. An error of write is returned as it is.
func (f File) Replace(ctx context.Context, write func(io.Writer) error) error {
	var writeErr error
	err := f.Location.Replace(ctx, f.Path, func(out io.Writer) error {
		writeErr = write(out)
		return writeErr
	})
	if writeErr != nil {
		return err
	}
	return f.named(err)
}

// Remove is [Location.Remove].
func (f File) Remove(ctx context.Context) error { return f.named(f.Location.Remove(ctx, f.Path)) }

// named puts a remote file's name before an error. The system's errors for local files have it already.
func (f File) named(err error) error {
	if err == nil || f.IsLocal() && !errors.Is(err, ErrChanged) {
		return err
	}
	return fmt.Errorf("%s: %w", f, err)
}

// NotAFile is the error for a path that must name a regular file, and does not.
func NotAFile(name string) error {
	return fault.Permanent(fmt.Errorf("%s is a folder, pipe or device, not a file", name))
}

// MoveByCopy moves a file that cannot be renamed. The original is removed once the copy is complete.
// The two must not be the same file.
func MoveByCopy(ctx context.Context, from, to File) error {
	err := from.Location.Read(ctx, from.Path, func(content Content) error {
		return to.Replace(ctx, func(out io.Writer) error {
			_, err := io.Copy(out, content)
			return err
		})
	})
	if err != nil {
		return err
	}
	return from.Remove(ctx)
}
