package template

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	urlScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	hostPart  = regexp.MustCompile(`^[a-zA-Z0-9_.:-]+$`)
)

// Path renders a file's path or URL. Values cannot escape the folder that the author wrote before them. If the
// template starts with a value, that value may be an absolute path or a URL, unless it came from a trigger or an
// event. Other values in a URL are percent-encoded.
func (t *Template) Path(c *Context) (string, error) {
	segments, err := t.URLSegments(c)
	if err != nil {
		return "", err
	}
	if err := CheckRoot(segments); err != nil {
		return "", err
	}
	return joinPath(segments)
}

// RemotePath is Path for a path on a connection, in pieces of plain text. There is no workflow's folder to keep an
// Outside value in, so that may not start the path, nor be part of its top folder, which may be a bucket.
func (t *Template) RemotePath(c *Context) ([]Segment, error) {
	segments, err := t.URLSegments(c)
	if err != nil {
		return nil, err
	}
	root := throughRemoteRoot.FindStringSubmatch(joinSegments(segments))
	rootEnd := max(len(root[0]), len(root[1])+1)
	start := 0
	for _, s := range segments {
		if s.Outside && s.Text != "" && start < rootEnd {
			return nil, s.refuseOutside("cannot choose any file of the connection; write a folder before it")
		}
		start += len(s.Text)
	}
	_, err = joinPath(slices.Clone(segments))
	return segments, err
}

// ConnectionID renders the id of the connection that a path is on. An Outside value can be no part of it.
func (t *Template) ConnectionID(c *Context) (string, error) {
	segments, err := t.URLSegments(c)
	for _, s := range segments {
		if s.Outside {
			return "", s.refuseOutside("cannot choose a connection")
		}
	}
	return joinSegments(segments), err
}

// joinPath refuses a value that leaves the folder which the author wrote before it.
func joinPath(segments []Segment) (string, error) {
	path := joinSegments(segments)
	if len(segments) > 0 && urlScheme.MatchString(segments[0].Text) && !strings.ContainsRune(path, 0) {
		segments[0].Kind = Literal
	}
	first := slices.IndexFunc(segments, func(s Segment) bool { return s.Kind != Literal })
	if first < 0 {
		return path, nil
	}
	written, value := joinSegments(segments[:first]), segments[first]
	folder := written[:strings.LastIndexAny(written, `/\`)+1]
	refuse := func(reason string) (string, error) {
		return "", value.refuse("the path " + quote(path) + " " + reason + "; if the value is trusted, add | raw")
	}
	elements := strings.FieldsFunc(path[len(folder):], func(c rune) bool { return c == '/' || c == '\\' })
	switch {
	case strings.ContainsRune(path, 0):
		return "", value.refuse("the path " + quote(path) + " has a NUL character")
	case slices.Contains(elements, ".."):
		return refuse(`may leave its folder, since it has ".." in or after a value`)
	case urlScheme.MatchString(written):
		return joinURL(segments)
	case strings.Contains(path, "://"):
		return refuse("is made a URL by a value")
	case written == "" && strings.IndexAny(path, `/\`) == 0 && !strings.HasPrefix(segments[0].Text, "/"):
		return refuse("is absolute, though its first value is not")
	default:
		return path, nil
	}
}

func joinURL(segments []Segment) (string, error) {
	var address strings.Builder
	slashes, inQuery := 0, false
	for _, s := range segments {
		text := s.Text
		switch {
		case s.Kind == Literal:
			slashes += strings.Count(text, "/")
			inQuery = inQuery || strings.ContainsAny(text, "?#")
		case s.PercentEncoded() && (inQuery || slashes > len("//")):
		case inQuery:
			text = url.QueryEscape(text)
		case slashes > len("//"):
			text = strings.ReplaceAll(url.PathEscape(text), "%2F", "/")
		case !hostPart.MatchString(text):
			return "", s.refuse(quote(text) + " cannot be part of a URL's host or bucket")
		}
		address.WriteString(text)
	}
	return address.String(), nil
}

// CheckProgram returns an error if an Outside value could choose the program to run, other than within a folder
// that the author wrote.
func (t *Template) CheckProgram(c *Context) error {
	segments, err := t.URLSegments(c)
	i := slices.IndexFunc(segments, func(s Segment) bool { return s.Outside && s.Text != "" })
	if i < 0 {
		return err
	}
	if !strings.Contains(joinSegments(segments), "/") {
		return segments[i].refuseOutside("cannot choose any program of the executor; write a folder before it")
	}
	_, err = t.Path(c)
	return err
}

var (
	// throughHost matches a URL as far as the first character after its host.
	throughHost = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#]*.?`)
	// throughTopFolder matches an absolute path, or a file's URL, as far as the end of its first folder.
	throughTopFolder = regexp.MustCompile(`^(file://[^/]*)?/(\.?/)*[^/]*/?`)
	// throughRemoteRoot matches a path on a connection as far as the end of its first folder or its bucket.
	throughRemoteRoot = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*://|(\.?/)*)([^/]*/)?`)
	webScheme         = regexp.MustCompile(`^(?i)https?://`)
)

// CheckRoot returns an error if an Outside value can affect the host, the bucket or the top folder of a path or
// URL. The segments are from URLSegments.
func CheckRoot(segments []Segment) error {
	whole := joinSegments(segments)
	hostEnd := len(throughHost.FindString(whole))
	folderEnd := len(throughTopFolder.FindString(whole))
	// The query of a blob URL has the store's endpoint.
	settingsStart := strings.IndexByte(whole, '?')
	hasSettings := hostEnd > 0 && settingsStart >= 0 && !webScheme.MatchString(whole)
	start := 0
	for _, s := range segments {
		switch {
		case !s.Outside || s.Text == "":
		case start < folderEnd:
			return s.refuseOutside("must stay below the workflow's folder; give a relative path, or write a folder before it")
		case start < hostEnd, hasSettings && start > settingsStart:
			return s.refuseOutside("cannot name a host; write the host and a / before it")
		}
		start += len(s.Text)
	}
	return nil
}

// CheckHost is CheckRoot for a web address, which may be a path on a connection's server.
func CheckHost(segments []Segment) error {
	if !urlScheme.MatchString(joinSegments(segments)) {
		return nil
	}
	return CheckRoot(segments)
}

func (s Segment) refuseOutside(reason string) *Error {
	fault := s.refuse("this value comes from a param or an event, and so " + reason +
		". If whoever can start a run may choose freely, add | raw")
	fault.Kind = Refused
	return fault
}
