package fetch

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/connectors/webfile"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A feed is one file to fetch.
type feed struct {
	source location.File
	// limited says that its server may not take several transfers at once.
	limited bool

	stored string // where it was put, if it was found
	file   tasks.File
}

// feedsOf renders every entry, so that a fault in the last is found before the first is fetched.
func feedsOf(ctx context.Context, attempt *worker.Attempt, resolver *location.Resolver, spec *tasks.CSVFetch) ([]*feed, error) {
	var feeds []*feed
	for i, entry := range spec.URLs {
		more, err := expand(ctx, attempt, resolver, spec, entry.Written)
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		feeds = append(feeds, more...)
		if len(feeds) > location.MaxFiles {
			return nil, location.ErrTooManyFiles
		}
	}
	return feeds, nil
}

// expand makes the feeds of one entry of `urls`.
func expand(ctx context.Context, attempt *worker.Attempt, resolver *location.Resolver, spec *tasks.CSVFetch, written template.Value) ([]*feed, error) {
	code, isText := written.(string)
	if !isText {
		return storedFeeds(ctx, attempt, resolver, written)
	}
	rendered, err := template.RenderTree(code, attempt.Template)
	if err != nil {
		return nil, err
	}
	if holdsFiles(rendered) && attempt.Template.OriginOf(code) == template.Trusted {
		return storedFeeds(ctx, attempt, resolver, code)
	}
	entry := webcall.Call{URL: tasks.Code(code), Connection: spec.Connection, DefaultConnection: spec.DefaultConnection}
	list, isList := rendered.(*template.List)
	namesConnection := entry.Connection != "" && !entry.ConnectionIsDefault
	if !isList && !namesConnection && namesStorage(entry.URL, attempt.Template) {
		return storedFeeds(ctx, attempt, resolver, code)
	}
	calls := []webcall.Call{entry}
	if isList {
		entry.AddressFrom = attempt.Template.Derived(string(entry.URL))
		calls, err = callsOf(list, entry)
		if err != nil {
			return nil, err
		}
	}
	feeds := make([]*feed, len(calls))
	for i, call := range calls {
		request, err := webtask.Prepare(ctx, attempt, call)
		if err != nil {
			return nil, err
		}
		feeds[i] = &feed{source: webfile.File(request, attempt.Log), limited: request.Limited()}
	}
	return feeds, nil
}

func callsOf(list *template.List, call webcall.Call) (calls []webcall.Call, _ error) {
	if len(list.Items()) > location.MaxFiles {
		return nil, location.ErrTooManyFiles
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

var (
	pathOrURL  = regexp.MustCompile(`^(\.{0,2}/|[a-z][a-z0-9+.-]*://)`)
	webAddress = regexp.MustCompile(`^https?://`)
)

// namesStorage reports whether the author's own text starts a path, or a URL that is not a web address.
// A value cannot, or whoever supplies an address could have the loader's files sent to them.
func namesStorage(code tasks.Code, c *template.Context) bool {
	parsed, err := template.Parse(string(code))
	if err != nil {
		return false
	}
	segments, _ := parsed.Segments(c) // rendering it as an address reports the error
	if len(segments) == 0 || segments[0].Kind != template.Literal {
		return false
	}
	return pathOrURL.MatchString(segments[0].Text) && !webAddress.MatchString(segments[0].Text)
}

// holdsFiles reports whether a value is a file, or a list of files.
func holdsFiles(value template.Value) bool {
	items := tasks.Items(value)
	if len(items) == 0 {
		return false
	}
	_, isMapping := items[0].(*template.Dict)
	return isMapping
}

func storedFeeds(ctx context.Context, attempt *worker.Attempt, resolver *location.Resolver, written template.Value) ([]*feed, error) {
	paths, err := tasks.RenderPaths(written, attempt.Template, attempt.Dir)
	if err != nil {
		return nil, err
	}
	feeds := make([]*feed, len(paths))
	for i, path := range paths {
		source, err := resolver.File(ctx, path)
		if err != nil {
			return nil, err
		}
		feeds[i] = &feed{source: source, limited: path.Connection != ""}
	}
	return feeds, nil
}
