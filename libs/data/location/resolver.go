package location

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/oauth"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// An Address is how a task names a file, or files.
type Address = tasks.Path

// A Resolver finds the files that the addresses of one task name. It opens each place once, and keeps
// it open until Close. It is not safe for concurrent use, but its files are.
type Resolver struct {
	Drivers []Driver
	// Lookup fetches a connection by its id.
	Lookup func(ctx context.Context, id string) (connection.Connection, error)
	// Tokens serves the connections that have OAuth.
	Tokens oauth.Ask
	Log    Log

	opened map[siteKey]Location
}

type siteKey struct{ connection, url string }

// Close closes the places.
func (r *Resolver) Close() {
	for _, place := range r.opened {
		_ = place.Close() // each write was complete when it returned
	}
	r.opened = nil
}

// File returns the file or folder at an address. Wildcards in it are plain characters.
func (r *Resolver) File(ctx context.Context, address Address) (File, error) {
	if address.Connection != "" || !strings.Contains(address.Path, "://") {
		address.Path = tasks.EscapeWildcards(address.Path)
	}
	pattern, err := r.Pattern(ctx, address)
	return pattern.FileAt(address), err
}

// FileAt is the Literal of the pattern at an address. The file that started the run is held to its version.
func (p Pattern) FileAt(address Address) File {
	file := p.Literal()
	if address.Arrived {
		file.Version = address.Version
	}
	return file
}

// Pattern returns the pattern at an address, which is written as a [tasks.Pattern] is.
func (r *Resolver) Pattern(ctx context.Context, address Address) (Pattern, error) {
	switch {
	case address.Connection != "":
		return r.onConnection(ctx, address)
	case strings.Contains(address.Path, "://"):
		return r.atURL(ctx, address.Path)
	default:
		return r.onThisMachine(ctx, address.Path)
	}
}

func (r *Resolver) onThisMachine(ctx context.Context, glob string) (Pattern, error) {
	driver, err := r.driverOfScheme("file")
	if err != nil {
		return Pattern{}, err
	}
	if !filepath.IsAbs(glob) {
		dir, err := filepath.Abs(".")
		if err != nil {
			return Pattern{}, err
		}
		glob = filepath.Join(tasks.EscapeWildcards(dir), glob)
	}
	return r.open(ctx, driver, Site{}, filepath.Clean(glob))
}

func (r *Resolver) atURL(ctx context.Context, text string) (Pattern, error) {
	scheme, _, _ := strings.Cut(text, "://")
	driver, err := r.driverOfScheme(strings.ToLower(scheme))
	if err != nil {
		return Pattern{}, err
	}
	if driver.SingleFile {
		return r.open(ctx, driver, Site{URL: text}, singleFilePath(text))
	}
	address, err := url.Parse(text)
	if err != nil || address.User != nil { // the parser's own error may quote a password
		return Pattern{}, fault.Permanent(fmt.Errorf("expected a URL without a login, such as %s://…/file.csv", scheme))
	}
	root := url.URL{Scheme: address.Scheme, Host: address.Host, RawQuery: address.RawQuery}
	var site Site
	if root != (url.URL{Scheme: "file"}) { // which is the place of plain paths
		site.URL = root.String()
	}
	return r.open(ctx, driver, site, globOfURL(address))
}

func (r *Resolver) onConnection(ctx context.Context, address Address) (Pattern, error) {
	found, err := r.Lookup(ctx, address.Connection)
	if err != nil {
		return Pattern{}, err
	}
	for _, driver := range r.Drivers {
		if !slices.Contains(driver.ConnectionTypes, found.Type) {
			continue
		}
		if driver.SingleFile {
			reference := (&url.URL{Path: unescape(address.Path)}).EscapedPath() // so that no value in it can start a query
			return r.open(ctx, driver, Site{URL: reference, Connection: &found, Tokens: r.Tokens}, singleFilePath(reference))
		}
		if strings.Contains(address.Path, "://") {
			return Pattern{}, fault.Permanent(fmt.Errorf("expected a path on connection %q, such as in/sales.csv, and not a URL", address.Connection))
		}
		return r.open(ctx, driver, Site{Connection: &found}, path.Clean(address.Path))
	}
	return Pattern{}, fault.Permanent(fmt.Errorf("connection %q is of type %q, which holds no files", address.Connection, found.Type))
}

// singleFilePath gives the file of a SingleFile driver its name.
func singleFilePath(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return "" // the driver reports it
	}
	return tasks.EscapeWildcards(address.Path)
}

func (r *Resolver) driverOfScheme(scheme string) (Driver, error) {
	var known []string
	for _, driver := range r.Drivers {
		if slices.Contains(driver.Schemes, scheme) {
			return driver, nil
		}
		if slices.Contains(driver.ConnectionTypes, scheme) && len(driver.Schemes) == 0 {
			return Driver{}, fault.Permanent(fmt.Errorf("%s:// needs a connection, which holds the login; write {connection: ID, path: PATH}", scheme))
		}
		known = append(known, driver.Schemes...)
	}
	return Driver{}, fault.Permanent(errors.New(scheme + ":// is not supported; give a path, or a URL that starts with " + strings.Join(known, "://, ") + "://"))
}

func (r *Resolver) open(ctx context.Context, driver Driver, site Site, glob string) (Pattern, error) {
	key := siteKey{url: site.URL}
	if site.Connection != nil {
		key.connection = site.Connection.ID
	}
	if place, isOpen := r.opened[key]; isOpen {
		return Pattern{place, glob}, nil
	}
	site.Log = r.Log
	place, err := driver.Open(ctx, site)
	if err != nil {
		return Pattern{}, err
	}
	if r.opened == nil {
		r.opened = map[siteKey]Location{}
	}
	r.opened[key] = place
	return Pattern{place, glob}, nil
}

// globOfURL returns a URL's path as a glob, in which only a * that is not percent-encoded is a wildcard.
func globOfURL(address *url.URL) string {
	written := address.RawPath // empty only if the path has no plain *
	if written == "" {
		written = address.EscapedPath()
	}
	pieces := strings.Split(written, "*")
	for i, piece := range pieces {
		plain, _ := url.PathUnescape(piece) // the URL has been parsed
		pieces[i] = tasks.EscapeWildcards(plain)
	}
	return strings.Join(pieces, "*")
}
