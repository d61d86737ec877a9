package location

import (
	"errors"
	"io/fs"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// ErrChanged marks the error of a file that no longer has the Version that its [File] asks for.
var ErrChanged = fault.Permanent(errors.New("the file has changed since it was found"))

// VersionOf returns opaque text that changes when a file does: the place's own tag, or else its size and time.
func VersionOf(file fs.FileInfo) string {
	if described, ok := file.(info); ok && described.tag != "" {
		return described.tag
	}
	version := strconv.AppendInt(make([]byte, 0, 40), file.Size(), 10)
	return string(strconv.AppendInt(append(version, '-'), file.ModTime().UnixNano(), 10))
}

// CheckVersion returns ErrChanged if a version is wanted, and the actual one is another.
func CheckVersion(wanted, actual string) error {
	if wanted != "" && wanted != actual {
		return ErrChanged
	}
	return nil
}

// CheckVersion returns ErrChanged unless info is of the Version that the file must have.
func (f File) CheckVersion(info fs.FileInfo) error {
	return f.named(CheckVersion(f.Version, VersionOf(info)))
}

// Describe returns the file as outputs and events show it. info is nil if the place cannot be asked for it.
func (f File) Describe(info fs.FileInfo) tasks.File {
	file := tasks.File{Name: f.Name(), Uncounted: true, URI: f.URI(), Connection: f.Location.ConnectionID(), Path: f.Path}
	if file.Connection == "" {
		file.Path = f.String() // a remote file's is its URL, so that it too can be a `source`
	}
	if info != nil {
		file.Size = info.Size()
		file.Modified = info.ModTime()
		file.Version = VersionOf(info)
	}
	return file
}
