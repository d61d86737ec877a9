package tasks

import (
	"net/url"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A File is one that a task found, fetched or wrote, or that started a run. Its value may stand wherever a path does.
type File struct {
	Name       string
	Size, Rows int64
	// Uncounted says that Rows is not known.
	Uncounted bool
	URI       string
	// Path is the one on Connection. Without a connection it is a path on the executor, or a URL.
	Connection, Path string
	Modified         time.Time
	// Version is opaque text that changes when the file does.
	Version string
}

// WithRows returns the file with its count of rows.
func (f File) WithRows(rows int64) File {
	f.Rows = rows
	f.Uncounted = false
	return f
}

// Value is the file as an output shows it. It leaves out what is not known.
func (f File) Value() *template.Dict {
	value := template.NewDict()
	setKnown := func(key, text string) {
		if text != "" {
			value.Set(key, text)
		}
	}
	value.Set("name", f.Name)
	value.Set("size", f.Size)
	if !f.Uncounted {
		value.Set("rows", f.Rows)
	}
	value.Set("uri", f.URI)
	setKnown("connection", f.Connection)
	setKnown("path", f.Path)
	if !f.Modified.IsZero() {
		value.Set("modified", f.Modified.UTC().Format("2006-01-02T15:04:05.000000Z07:00"))
	}
	setKnown("version", f.Version)
	return value
}

// FilesValue is the output of a task that has any number of files: all of them under `files`, and the first one's keys at the top.
func FilesValue(files []File) *template.Dict {
	output := template.NewDict()
	if len(files) > 0 {
		output = files[0].Value()
	}
	values := make([]template.Value, len(files))
	for i, file := range files {
		values[i] = file.Value()
	}
	output.Set("files", template.NewList(values...))
	return output
}

// IsFile reports whether a mapping has the keys of a [File]'s value, and no others.
func IsFile(value *template.Dict) bool {
	has := func(key string) bool {
		_, found := value.Get(key)
		return found
	}
	return has("name") && has("size") && has("uri") && (has("rows") || has("version")) && refuseUnknown(value, fileKeys) == nil
}

// FileURI returns the file:// URL of an absolute path.
func FileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }
