// Package webfile is the location of a file at a web address. Such a file can only be read.
package webfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// Driver serves http:// and https:// URLs, and paths on a connection of those types.
var Driver = location.Driver{
	Schemes: []string{"http", "https"}, ConnectionTypes: []string{"http", "https"}, SingleFile: true, Open: open,
}

func open(_ context.Context, site location.Site) (location.Location, error) {
	call := webcall.Call{Address: site.URL, Tokens: site.Tokens}
	if site.Connection != nil {
		call.Connection = site.Connection.ID
	}
	request, err := webcall.NewRequest(call, site.Connection, &template.Context{}, site.Log)
	if err != nil {
		return nil, err
	}
	return &resource{request: request, connection: call.Connection, log: site.Log}, nil
}

// File returns the file that a prepared request asks for.
func File(request *webcall.Request, log location.Log) location.File {
	file := location.File{Location: &resource{request: request, log: log}}
	if address, err := url.Parse(request.PublicURL()); err == nil {
		file.Path = address.Path
	}
	return file
}

// A resource is the one file that a request asks for.
type resource struct {
	request    *webcall.Request
	connection string
	log        location.Log
}

var errReadOnly = fault.Permanent(markedError{errors.New("a file at a web address can only be read"), errors.ErrUnsupported})

// A markedError has the text of its error, and also matches mark.
type markedError struct {
	error
	mark error
}

func (e markedError) Unwrap() []error { return []error{e.error, e.mark} }

func (r *resource) URI(string) string { return r.request.PublicURL() }

func (r *resource) ConnectionID() string { return r.connection }

func (r *resource) Stat(context.Context, string) (fs.FileInfo, error) { return nil, errReadOnly }

func (r *resource) List(context.Context, string, string) ([]fs.DirEntry, error) {
	return nil, errReadOnly
}

func (r *resource) Write(context.Context, string, location.IfTaken, func(io.Writer) error) error {
	return errReadOnly
}

func (r *resource) Move(context.Context, string, string, location.MoveOptions) error {
	return errReadOnly
}

func (r *resource) Remove(context.Context, string, string) error { return errReadOnly }

func (r *resource) Close() error { return nil }
