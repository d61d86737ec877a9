package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/google/uuid"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

// A File is a path in a location. It may be a folder, or not exist.
// Two files from one [Resolver] are equal if they have the same place, path and version.
type File struct {
	Location Location
	Path     string
	// Version, if set, is the one that the file must still have when it is read, moved or removed. Any other gives [ErrChanged].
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

// String names the file in a message: as CONNECTION:PATH, by its path on this machine, or else by its URI.
func (f File) String() string {
	switch id := f.Location.ConnectionID(); {
	case id != "":
		return id + ":" + f.Path
	case f.IsLocal():
		return f.Path
	default:
		return f.URI()
	}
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

// Replace creates or replaces the file.
func (f File) Replace(ctx context.Context, write func(io.Writer) error) error {
	return f.Write(ctx, Replace, write)
}

// Write is [Location.Write]. An error of write is returned as it is.
func (f File) Write(ctx context.Context, taken IfTaken, write func(io.Writer) error) error {
	var writeErr error
	err := f.Location.Write(ctx, f.Path, taken, func(out io.Writer) error {
		writeErr = write(out)
		return writeErr
	})
	if writeErr != nil {
		return err
	}
	return f.named(err)
}

// Remove is [Location.Remove], of the file's Version.
func (f File) Remove(ctx context.Context) error {
	return f.named(f.Location.Remove(ctx, f.Path, f.Version))
}

// named puts the file's name before an error, once. The system's errors for local files have it already.
func (f File) named(err error) error {
	isOurs := errors.Is(err, ErrChanged) || errors.Is(err, ErrWrittenTo)
	if err == nil || f.IsLocal() && !isOurs || errors.As(err, new(namedError)) {
		return err
	}
	return namedError{fmt.Errorf("%s: %w", f, err)}
}

type namedError struct{ error }

func (e namedError) Unwrap() error { return e.error }

// PartPrefix starts the name of a file that is still being written. Patterns pass over it.
const PartPrefix = ".sluice-"

// PartName returns a new name for such a file.
func PartName() string { return PartPrefix + uuid.NewString() + ".part" }

// NotAFile is the error for a path that must name a regular file, and does not.
func NotAFile(name string) error {
	return fault.Permanent(fmt.Errorf("%s is a folder, pipe or device, not a file", name))
}
