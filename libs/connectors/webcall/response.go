package webcall

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
)

// MaxBody is the longest body that is read. It fits in a task's output, however JSON has to escape it.
const MaxBody = 2_000_000

// A Response is a server's answer, after any redirects.
type Response struct {
	Status int
	Header http.Header
	// Origin is the scheme, host and port that answered.
	Origin string
	// Body is nil, and BodyOmitted is set, if it is over MaxBody.
	Body        []byte
	BodyOmitted bool

	// address is what links in the answer are relative to.
	address *url.URL
}

// String says who answered with which status.
func (r *Response) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", r.Origin, r.Status, http.StatusText(r.Status)))
}

// Err is nil for a 2xx status. It is permanent for a refused login.
func (r *Response) Err() error {
	switch {
	case r.Status/100 == 2:
		return nil
	case r.RefusesLogin():
		return fault.Permanent(fmt.Errorf("the login was refused: %s", r))
	case r.Status/100 == 3:
		return fmt.Errorf("%s, which cannot be followed without changing the request; use the address that it leads to", r)
	default:
		return errors.New(r.String())
	}
}

// RefusesLogin reports whether the server, or a proxy, turned the credentials down.
func (r *Response) RefusesLogin() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden || r.Status == http.StatusProxyAuthRequired
}

// Output is `status` and `body`: data if the server calls it JSON and it is, and otherwise text.
// A body over the limit gives `body_omitted` in its place.
func (r *Response) Output() *template.Dict {
	output := template.NewDict()
	output.Set("status", int64(r.Status))
	if r.BodyOmitted {
		output.Set("body_omitted", true)
	} else {
		output.Set("body", r.body())
	}
	return output
}

func (r *Response) body() template.Value {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json") {
		if data, err := template.FromJSON(r.Body); err == nil {
			return data
		}
	}
	return string(r.Body)
}
