package location

import (
	"io/fs"
	"time"
)

// FileInfo describes a file of a place whose library has no [fs.FileInfo] of its own.
func FileInfo(name string, size int64, modified time.Time) fs.FileInfo {
	return info{name: name, size: size, modified: modified}
}

// FolderInfo describes a folder of such a place.
func FolderInfo(name string) fs.FileInfo { return info{name: name, mode: fs.ModeDir} }

type info struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
