package webcall

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

var (
	absolute = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://`)
	// inAuthority matches a URL that has not got past its host.
	inAuthority = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*://[^/?#]*$`)
	hostPart    = regexp.MustCompile(`^[\w.:-]*$`)
)

// renderURL percent-encodes each value, so that it stays within its part of the path or query.
// A value that starts the text is the address itself, and is taken as it is, unless it is from outside and names a host.
func renderURL(source tasks.Code, c *template.Context) (string, error) {
	parsed, err := template.Parse(strings.TrimSpace(string(source)))
	if err != nil {
		return "", err
	}
	segments, err := parsed.URLSegments(c)
	if err != nil {
		return "", err
	}
	if err := template.CheckHost(segments); err != nil {
		return "", err
	}
	var address strings.Builder
	inQuery, valueInPath := false, false
	for i, segment := range segments {
		text := segment.Text
		switch isValue := segment.Kind != template.Literal; {
		case !isValue || i == 0:
			valueInPath = valueInPath || isValue
			inQuery = inQuery || strings.ContainsAny(text, "?#")
			text = strings.ReplaceAll(text, " ", "%20")
		case inAuthority.MatchString(address.String()):
			if !hostPart.MatchString(text) {
				return "", fault.Permanent(fmt.Errorf("line %d, column %d: the value cannot be part of a host's name; "+
					"write a / before it or, if it is trusted, add | raw", segment.Line, segment.Column))
			}
		case segment.PercentEncoded():
			valueInPath = valueInPath || !inQuery
		default:
			valueInPath = valueInPath || !inQuery
			text = escape(text)
		}
		address.WriteString(text)
	}
	if valueInPath && hasDotDot(address.String()) {
		return "", fault.Permanent(errors.New(`its path has both a value and "..", and so may lead elsewhere; if the value is trusted, add | raw`))
	}
	return address.String(), nil
}

// hasDotDot looks at the path as a server might that decodes it first.
func hasDotDot(address string) bool {
	if end := strings.IndexAny(address, "?#"); end >= 0 {
		address = address[:end]
	}
	if decoded, err := url.PathUnescape(address); err == nil {
		address = decoded
	}
	return slices.Contains(strings.FieldsFunc(address, func(r rune) bool { return r == '/' || r == '\\' }), "..")
}

func parseAbsolute(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		// The parser's own words may quote a password.
		return nil, errors.New("not an address such as https://example.com/path")
	}
	return address, nil
}

// resolve continues a connection's address, if there is one, with a task's path and query.
func resolve(base *url.URL, reference string) (*url.URL, error) {
	switch {
	case base == nil && reference == "":
		return nil, errors.New("give a url, a connection or both")
	case base == nil:
		return parseAbsolute(reference)
	case absolute.MatchString(reference):
		address, err := parseAbsolute(reference)
		if err != nil {
			return nil, err
		}
		if !sharesCredentials(base, address) {
			return nil, fmt.Errorf("%s is not the connection's server, %s, and so cannot have its credentials", origin(address), origin(base))
		}
		address.User = base.User
		return address, nil
	}
	reference, _, _ = strings.Cut(reference, "#")
	path, query, _ := strings.Cut(reference, "?")
	address := origin(base) + joinPaths(base.EscapedPath(), path)
	query = strings.Trim(base.RawQuery+"&"+query, "&")
	if query != "" {
		address += "?" + query
	}
	joined, err := parseAbsolute(address)
	if err == nil {
		joined.User = base.User
	}
	return joined, err
}

// isOtherServer reports whether reference is an address on another server than base.
func isOtherServer(base *url.URL, reference string) bool {
	address, err := parseAbsolute(reference)
	return base != nil && err == nil && !sharesCredentials(base, address)
}

func joinPaths(base, more string) string {
	if more == "" {
		return base
	}
	return strings.TrimSuffix(base, "/") + "/" + strings.TrimPrefix(more, "/")
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }
