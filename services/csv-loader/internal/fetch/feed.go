package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/bucket"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/download"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/source"
)

// A feed is one entry of `urls`.
type feed struct {
	// location is a URL that may be shown.
	location string
	// request is nil for a feed that is at path, which may be a blob URL.
	request *webcall.Request
	path    string

	stored string // where it was put, if it was found
	file   tasks.File
}

// feedsOf renders every entry, so that a fault in the last is found before the first is fetched.
func feedsOf(ctx context.Context, attempt *worker.Attempt, spec *tasks.CSVFetch) (feeds []*feed, _ error) {
	for i, code := range spec.URLs {
		more, err := expand(ctx, attempt, code, webcall.Call{Connection: spec.Connection, DefaultConnection: spec.DefaultConnection})
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		feeds = append(feeds, more...)
		if len(feeds) > csvfile.MaxFiles {
			return nil, errTooMany
		}
	}
	return feeds, nil
}

var errTooMany = fault.Permanent(fmt.Errorf("there are more than %d", csvfile.MaxFiles))

// expand makes the feeds of one entry of `urls`. common has the connection.
func expand(ctx context.Context, attempt *worker.Attempt, code tasks.Code, common webcall.Call) (feeds []*feed, _ error) {
	rendered, err := template.RenderTree(string(code), attempt.Template)
	if err != nil {
		return nil, err
	}
	common.URL = code
	calls := []webcall.Call{common}
	if list, ok := rendered.(*template.List); ok {
		common.AddressFrom = attempt.Template.Derived(string(code))
		calls, err = callsOf(list, common)
		if err != nil {
			return nil, err
		}
	} else if (common.Connection == "" || common.ConnectionIsDefault) && namesStorage(code, attempt.Template) {
		f, err := storedFeed(code, attempt)
		return []*feed{f}, err
	}
	for _, call := range calls {
		request, err := webtask.Prepare(ctx, attempt, call)
		if err != nil {
			return nil, err
		}
		feeds = append(feeds, &feed{location: request.Location(), request: request})
	}
	return feeds, nil
}

func callsOf(list *template.List, call webcall.Call) (calls []webcall.Call, _ error) {
	if len(list.Items()) > csvfile.MaxFiles {
		return nil, errTooMany
	}
	for _, item := range list.Items() {
		address, _ := item.(string)
		address = strings.TrimSpace(address)
		if address == "" {
			return nil, fault.Permanent(errors.New("the list holds something other than an address"))
		}
		call.Address = address
		calls = append(calls, call)
	}
	return calls, nil
}

var storage = regexp.MustCompile(`^(\.{0,2}/|file://|s3://)`)

// namesStorage reports whether the author's own text starts a path or a blob URL. A value cannot,
// or whoever supplies an address could have the loader's files sent to them.
func namesStorage(code tasks.Code, c *template.Context) bool {
	parsed, err := template.Parse(string(code))
	if err != nil {
		return false
	}
	segments, _ := parsed.Segments(c) // rendering it as an address reports the error
	return len(segments) > 0 && segments[0].Kind == template.Literal && storage.MatchString(segments[0].Text)
}

func storedFeed(code tasks.Code, attempt *worker.Attempt) (*feed, error) {
	where, err := tasks.RenderPath(string(code), attempt.Template, attempt.Dir)
	if err != nil || strings.Contains(where, "://") {
		return &feed{location: where, path: where}, err
	}
	where, err = filepath.Abs(where)
	return &feed{location: tasks.FileURI(where), path: where}, err
}

// name is the last part of the feed's path.
func (f *feed) name() string {
	address, err := url.Parse(f.location)
	if err != nil {
		return ""
	}
	return path.Base(address.Path)
}

func (f *feed) get(ctx context.Context, d *download.Download, log *worker.Log) error {
	switch {
	case f.request != nil:
		return d.Get(ctx, f.request, log)
	case filepath.IsAbs(f.path):
		return copyFile(ctx, f.path, d)
	}
	b, err := bucket.Open(ctx, f.path)
	if err != nil {
		return err
	}
	defer b.Close()
	object, err := b.Read(ctx, b.Key)
	if err != nil {
		return err
	}
	defer object.Close()
	return d.Copy(ctx, object, object.Size())
}

func copyFile(ctx context.Context, path string, d *download.Download) error {
	file, err := source.OpenLocal(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := d.Copy(ctx, file, file.Size()); err != nil {
		return err
	}
	return file.CheckUnchanged()
}
