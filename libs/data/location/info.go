package location

import (
	"io/fs"
	"time"
)

// FileInfo describes a file of a place whose library has no [fs.FileInfo] of its own.
// tag is the place's own mark of the file's version, if it has one.
func FileInfo(name string, size int64, modified time.Time, tag string) fs.FileInfo {
	return info{name: name, size: size, modified: modified, tag: tag}
}

// FolderInfo describes a folder of such a place.
func FolderInfo(name string) fs.FileInfo { return info{name: name, mode: fs.ModeDir} }

type info struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
	tag      string
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return nil }
