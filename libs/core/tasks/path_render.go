package tasks

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
)

// ErrEmptyPath says that the template of a [Pattern] gave nothing.
var ErrEmptyPath = fault.Permanent(errors.New("the path is empty"))

// A pathRenderer turns what an author wrote for a [Path] or a [Pattern] into what the handler gets.
type pathRenderer struct {
	context *template.Context
	// dir is where relative paths start.
	dir       string
	isPattern bool
}

// RenderPaths renders a path, {connection, path}, a list of those, or a template that gives paths or files.
func RenderPaths(written template.Value, c *template.Context, dir string) ([]Path, error) {
	return pathRenderer{context: c, dir: dir}.all(written)
}

func (r pathRenderer) all(written template.Value) ([]Path, error) {
	entries := []template.Value{written}
	if list, ok := written.(*template.List); ok {
		entries = list.Items()
	}
	var paths []Path
	for _, entry := range entries {
		found, err := r.entry(entry)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

func (r pathRenderer) list(written template.Value) (template.Value, error) {
	paths, err := r.all(written)
	values := make([]template.Value, len(paths))
	for i, path := range paths {
		values[i] = path
	}
	return template.NewList(values...), err
}

func (r pathRenderer) one(written template.Value) (template.Value, error) {
	paths, err := r.all(written)
	if err != nil {
		return nil, err
	}
	if len(paths) != 1 {
		return nil, fault.Permanent(fmt.Errorf("expected one path or file, not %d; for_each repeats a task for each", len(paths)))
	}
	return paths[0], nil
}

func (r pathRenderer) entry(written template.Value) ([]Path, error) {
	if mapping, ok := written.(*template.Dict); ok {
		path, err := r.onConnection(mapping)
		return []Path{path}, err
	}
	rendered, err := template.RenderTree(written, r.context)
	if err != nil {
		return nil, err
	}
	switch rendered.(type) {
	case *template.List, *template.Dict:
		return r.values(Items(rendered), r.context.Derived(written))
	}
	source, err := template.Str(written)
	if err != nil {
		return nil, err
	}
	text, err := r.text(source, r.context)
	return []Path{{Path: text}}, err
}

// onConnection renders {connection, path}, as the author wrote it.
func (r pathRenderer) onConnection(mapping *template.Dict) (Path, error) {
	var written Path
	if err := written.Set(mapping); err != nil {
		return Path{}, fault.Permanent(err)
	}
	parsed, err := template.Parse(written.Connection)
	if err != nil {
		return Path{}, err
	}
	id, err := parsed.ConnectionID(r.context)
	if err != nil {
		return Path{}, fmt.Errorf("connection: %w", err)
	}
	if id == "" { // or the path would be taken as one on the executor
		return Path{}, fault.Permanent(errors.New("the connection's id is empty"))
	}
	parsed, err = template.Parse(written.Path)
	if err != nil {
		return Path{}, err
	}
	segments, err := parsed.RemotePath(r.context)
	if err != nil {
		return Path{}, err
	}
	path := r.join(segments)
	if path == "" {
		return Path{}, ErrEmptyPath
	}
	return Path{Connection: id, Path: path}, nil
}

// values takes the paths and files that one template gave. A [FilesValue] stands for all of its files.
func (r pathRenderer) values(items []template.Value, from template.Provenance) ([]Path, error) {
	var paths []Path
	for _, item := range items {
		found, err := r.value(item, from)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return paths, nil
}

func (r pathRenderer) value(item template.Value, from template.Provenance) ([]Path, error) {
	file, isFile := item.(*template.Dict)
	if !isFile {
		text, err := r.text("{{ path }}", from.Holding("path", item))
		return []Path{{Path: text}}, err
	}
	found, isList := entryOf(file, "files").(*template.List)
	if !isList && entryOf(file, "uri") == nil {
		return nil, errors.New(`expected a path or a file, such as "{{ tasks.fetch.output.ok }}", not a mapping without a uri`)
	}
	if err := refuseUnknown(file, fileKeys); err != nil {
		return nil, err
	}
	if isList {
		return r.values(found.Items(), from)
	}
	path, err := r.file(file, from)
	path.Version, _ = entryOf(file, "version").(string)
	path.Arrived = path.Version != "" && startedRun(file, r.context)
	return []Path{path}, err
}

func (r pathRenderer) file(file *template.Dict, from template.Provenance) (Path, error) {
	r.context = from.Holding("file", file)
	if entryOf(file, "connection") == nil {
		text, err := r.text("{{ file.uri }}", r.context)
		return Path{Path: text}, err
	}
	address := template.NewDict()
	address.Set("connection", "{{ file.connection }}")
	address.Set("path", "{{ file.path }}")
	return r.onConnection(address)
}

// startedRun reports whether a file is `event.data.file`, at the same version.
func startedRun(file *template.Dict, c *template.Context) bool {
	event := c.Names["event"]
	if load, isLazy := event.(template.Lazy); isLazy {
		event, _ = load() // a template that needs the event has reported the error
	}
	arrived := entryOf(entryOf(event, "data"), "file")
	hasSame := func(key string) bool {
		own, _ := entryOf(file, key).(string)
		other, _ := entryOf(arrived, key).(string)
		return own == other
	}
	return hasSame("uri") && hasSame("version")
}

// text renders the template of a path or URL that names no connection. A folder keeps the slash at its end.
func (r pathRenderer) text(source string, c *template.Context) (string, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return "", err
	}
	path, err := parsed.Path(c)
	switch {
	case err != nil:
		return "", err
	case r.isPattern:
		return r.pattern(parsed, path, c)
	case strings.HasPrefix(path, "file://"):
		return localPath(path)
	case filepath.IsAbs(path) || strings.Contains(path, "://"):
		return path, nil
	case strings.HasSuffix(path, "/"):
		return filepath.Join(r.dir, path) + "/", nil
	default:
		return filepath.Join(r.dir, path), nil
	}
}

// pattern takes the wildcards out of the values in a path, which is what the template gave.
func (r pathRenderer) pattern(parsed *template.Template, path string, c *template.Context) (string, error) {
	segments, err := parsed.Segments(c)
	switch {
	case err != nil:
		return "", err
	case path == "":
		return "", ErrEmptyPath
	case strings.HasPrefix(path, "http://"), strings.HasPrefix(path, "https://"):
		return path, nil
	case strings.Contains(path, "://"):
		// Later values are percent-encoded already.
		if first := segments[0]; first.Kind != template.Literal {
			path = strings.Replace(path, "*", "%2A", strings.Count(first.Text, "*"))
		}
		return path, nil
	case filepath.IsAbs(path):
		return r.join(segments), nil
	default:
		return filepath.Join(EscapeWildcards(r.dir), r.join(segments)), nil
	}
}

// join puts a path together. In a pattern, only the author's text keeps its wildcards.
func (r pathRenderer) join(segments []template.Segment) string {
	var path strings.Builder
	for _, segment := range segments {
		if r.isPattern && segment.Kind != template.Literal {
			path.WriteString(EscapeWildcards(segment.Text))
		} else {
			path.WriteString(segment.Text)
		}
	}
	return path.String()
}

func localPath(uri string) (string, error) {
	address, err := url.Parse(uri)
	if err != nil || address.Host != "" && address.Host != "localhost" {
		return "", fmt.Errorf("%s is not a URL of an absolute path, such as file:///srv/sales.csv", uri)
	}
	return address.Path, nil
}
