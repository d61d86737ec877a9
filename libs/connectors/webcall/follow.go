package webcall

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/oauth"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// With returns a request like this one, whose query has these keys, and whose body is json or form if either is set.
func (r *Request) With(query *template.Dict, json template.Value, form *template.Dict) (*Request, error) {
	changed := *r
	changed.address = new(*r.address)
	err := errors.Join(changed.setQuery(query), changed.setBody(Call{JSON: json, Form: form}, nil))
	return &changed, fault.Permanent(err)
}

// Follow returns a request like this one for a link in its answer. It refuses a link to another server, which must not get the credentials.
func (r *Request) Follow(answer *Response, link string) (*Request, error) {
	address, err := answer.address.Parse(strings.ReplaceAll(strings.TrimSpace(link), " ", "%20"))
	if err != nil {
		return nil, fault.Permanent(errors.New("the link to the next page is not an address"))
	}
	if !sharesCredentials(r.address, address) {
		return nil, fault.Permanent(fmt.Errorf("the link to the next page leads to %s, which is not the API's server, %s; no request was sent there",
			origin(address), origin(r.address)))
	}
	address.User, address.Fragment = nil, ""
	linked := address.Query()
	for pair := range strings.SplitSeq(r.ownQuery, "&") {
		if pair != "" && !linked.Has(keyOfPair(pair)) {
			address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+pair, "&")
		}
	}
	next := *r
	next.address = address
	return &next, nil
}

// RenderLink renders the template of a link, in which values are percent-encoded unless they start it.
func RenderLink(source tasks.Code, names *template.Context) (string, error) {
	return renderURL(source, names)
}

// QueryValue returns what the address's query has under a key, or "".
func (r *Request) QueryValue(key string) string { return r.address.Query().Get(key) }

// Origin is the scheme, host and port that the request goes to.
func (r *Request) Origin() string { return origin(r.address) }

// Digest is the same for two requests that ask for the same, whatever their credentials.
func (r *Request) Digest() string {
	header := maps.Clone(r.header)
	maps.DeleteFunc(header, func(name string, _ []string) bool { return secret.OfName(name) >= secret.Likely })
	var headers bytes.Buffer
	_ = header.Write(&headers) // in order, and a buffer takes all
	address := *r.address
	if query, err := url.ParseQuery(address.RawQuery); err == nil {
		maps.DeleteFunc(query, func(key string, _ []string) bool { return key == "access_token" })
		address.RawQuery = query.Encode()
	}
	return oauth.Digest(r.Method(), address.String(), headers.String(), string(r.Body))
}

var (
	linkEntry    = regexp.MustCompile(`<([^>]*)>((?:[^<"]|"[^"]*")*)`)
	linkRelation = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))`)
)

// NextLink returns the target of the Link header's rel="next", or "".
func (r *Response) NextLink() string {
	for _, entry := range linkEntry.FindAllStringSubmatch(strings.Join(r.Header.Values("Link"), ","), -1) {
		relation := linkRelation.FindStringSubmatch(entry[2])
		if relation != nil && slices.Contains(strings.Fields(strings.ToLower(relation[1]+relation[2])), "next") {
			return entry[1]
		}
	}
	return ""
}
