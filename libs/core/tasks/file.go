package tasks

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// A File is one that a task fetched or wrote. Its value may stand wherever a path does.
type File struct {
	Name       string
	Size, Rows int64
	URI        string
}

// Value is the file as an output shows it.
func (f File) Value() template.Value {
	value := template.NewDict()
	value.Set("name", f.Name)
	value.Set("size", f.Size)
	value.Set("rows", f.Rows)
	value.Set("uri", f.URI)
	return value
}

// FileURI returns the file:// URL of an absolute path.
func FileURI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// A Pattern names files. It reaches the handler as a URL, or as a path that is joined to the workflow's
// folder. Only the author's text has wildcards: in a path the others have a backslash before them, and
// in a blob URL they are percent-encoded.
type Pattern string

// A locator turns the template of one path or URL into what the handler gets.
type locator func(source string, c *template.Context, dir string) (string, error)

// renderPaths takes a path, a file, a list of those, or a template that gives any of them.
func renderPaths(value template.Value, c *template.Context, dir string, locate locator) (template.Value, error) {
	written := []template.Value{value}
	if list, ok := value.(*template.List); ok {
		written = list.Items()
	}
	var paths []template.Value
	for _, source := range written {
		found, err := renderEntry(source, c, dir, locate)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	return template.NewList(paths...), nil
}

func renderEntry(source template.Value, c *template.Context, dir string, locate locator) (paths []template.Value, _ error) {
	rendered, err := template.RenderTree(source, c)
	if err != nil {
		return nil, err
	}
	var items []template.Value
	switch rendered := rendered.(type) {
	case *template.List:
		items = rendered.Items()
	case *template.Dict:
		items = []template.Value{rendered}
	default:
		text, err := template.Str(source)
		if err == nil {
			text, err = locate(text, c, dir)
		}
		return []template.Value{text}, err
	}
	addresses, err := addressesOf(items)
	if err != nil {
		return nil, err
	}
	provenance := c.Derived(source)
	for _, item := range addresses {
		path, err := locate("{{ path }}", provenance.Holding("path", item), dir)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// addressesOf puts each file's uri in its place. The output of a file.sensor stands for all that it found.
func addressesOf(items []template.Value) (addresses []template.Value, _ error) {
	for _, item := range items {
		file, isFile := item.(*template.Dict)
		if !isFile {
			addresses = append(addresses, item)
			continue
		}
		uri, hasURI := file.Get("uri")
		if !hasURI {
			return nil, errors.New(`expected a path or a file, such as "{{ tasks.fetch.output.ok }}", not a mapping without a uri`)
		}
		if err := refuseUnknown(file, fileKeys); err != nil {
			return nil, err
		}
		files, _ := file.Get("files")
		found, isList := files.(*template.List)
		if !isList {
			addresses = append(addresses, uri)
			continue
		}
		all, err := addressesOf(found.Items())
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, all...)
	}
	return addresses, nil
}

// RenderPath renders the template of a [Path]. A file:// URL becomes a path.
func RenderPath(source string, c *template.Context, dir string) (string, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return "", err
	}
	path, err := parsed.Path(c)
	switch {
	case strings.HasPrefix(path, "file://"):
		return localPath(path)
	case err != nil || filepath.IsAbs(path) || strings.Contains(path, "://"):
		return path, err
	}
	return filepath.Join(dir, path), nil
}

func renderProgram(source template.Value, c *template.Context) (template.Value, error) {
	rendered, err := template.RenderTree(source, c)
	text, isText := source.(string)
	if err != nil || rendered == nil || !isText {
		return rendered, err
	}
	parsed, err := template.Parse(text)
	if err != nil {
		return nil, err
	}
	return rendered, parsed.CheckProgram(c)
}

func localPath(uri string) (string, error) {
	address, err := url.Parse(uri)
	if err != nil || address.Host != "" && address.Host != "localhost" {
		return "", fmt.Errorf("%s is not a URL of an absolute path, such as file:///srv/sales.csv", uri)
	}
	return address.Path, nil
}

// EscapeWildcards makes a pattern that matches only the text itself.
var EscapeWildcards = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace

// ErrEmptyPath says that the template of a [Pattern] gave nothing.
var ErrEmptyPath = errors.New("the path is empty")

// RenderPattern is [RenderPath] for a [Pattern].
func RenderPattern(source string, c *template.Context, dir string) (string, error) {
	parsed, err := template.Parse(source)
	if err != nil {
		return "", err
	}
	path, err := parsed.Path(c)
	if err != nil {
		return "", err
	}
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
	}
	var pattern strings.Builder
	for _, segment := range segments {
		if segment.Kind == template.Literal {
			pattern.WriteString(segment.Text)
		} else {
			pattern.WriteString(EscapeWildcards(segment.Text))
		}
	}
	if filepath.IsAbs(path) {
		return pattern.String(), nil
	}
	return filepath.Join(EscapeWildcards(dir), pattern.String()), nil
}
