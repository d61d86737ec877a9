package scenario

import (
	"net/url"
	"path"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// handledFiles is the output of a copy, a move or a delete, as if each entry of its source named one empty file.
func handledFiles(spec any) *template.Dict {
	var sources []tasks.Pattern
	var to tasks.Path
	switch spec := spec.(type) {
	case *tasks.FileCopy:
		sources = spec.Source
		to = spec.To
	case *tasks.FileMove:
		sources = spec.Source
		to = spec.To
	case *tasks.FileDelete:
		sources = spec.Source
	}
	files := make([]tasks.File, len(sources))
	for i, source := range sources {
		files[i] = madeUpFile(tasks.Path(source), "")
		if to.Path != "" {
			files[i] = madeUpFile(to, files[i].Name)
		}
	}
	return tasks.FilesValue(files)
}

// madeUpFile is the file at an address or, if that is a folder's, the one of that name in it.
func madeUpFile(at tasks.Path, name string) tasks.File {
	isURL := at.Connection == "" && strings.Contains(at.Path, "://")
	address, err := url.Parse(at.Path)
	if !isURL || err != nil {
		address = &url.URL{Scheme: "file", Host: at.Connection, Path: at.Path}
	}
	if strings.HasSuffix(address.Path, "/") {
		address.Path += name
	}
	file := tasks.File{Name: path.Base(address.Path), Uncounted: true, Connection: at.Connection, Path: address.Path}
	address.Path = path.Join("/", address.Path)
	file.URI = address.String()
	if isURL {
		file.Path = file.URI
	}
	return file
}
