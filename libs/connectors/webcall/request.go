// Package webcall makes the HTTP requests of tasks, sensors and alerts.
//
// Values stay data in a URL, credentials stay with their host, and a body is read only up to a limit.
// A URL's path or query may be a secret, so errors and spans name only its host.
package webcall

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/oauth"
	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// A Call is a request as a task's fields give it. It needs URL, Connection or both.
type Call struct {
	// URL is the author's template. With Connection, it continues the connection's address.
	URL tasks.Code
	// Address is a value to take in place of URL. It is not rendered.
	Address string
	// AddressFrom is where Address comes from.
	AddressFrom template.Provenance
	Connection  string
	// DefaultConnection may say that Connection only counts if it is of type http, and for this server.
	tasks.DefaultConnection
	// Method defaults to GET, or to POST with a body.
	Method string
	// Headers win over those of the connection.
	Headers map[string]string
	// Query adds to that of the address.
	Query *template.Dict
	// JSON, Form or Body is the body, if any is set. Body is the author's template.
	JSON template.Value
	Form *template.Dict
	Body tasks.Code
	// Tokens is needed for a connection that has OAuth.
	Tokens oauth.Ask
	// Timeout bounds the whole exchange, unless the connection has a `timeout`. Zero leaves it to the context.
	Timeout time.Duration
}

// A Request is a Call that is ready to send.
type Request struct {
	// Body may be nil. A caller that shapes its JSON by the host may set it before Send.
	Body []byte
	// AwaitTurn, if set, is called before each sending.
	AwaitTurn func(context.Context) error

	endpoint
	method string
	// contentType is empty for JSON.
	contentType string
	log         Log
}

// A Log is told the secrets of a request, so that it can keep them out of what a task shows.
type Log interface {
	// Hide keeps secrets out of the log and the error.
	Hide(secrets ...string)
	// Conceal also masks them where the output is shown.
	Conceal(secrets ...string)
	// RedactData returns text from a server without the credentials that it may quote.
	RedactData(text string) string
	// KeepOutOfOutput has RedactData remove them too, and Redact removes all secrets.
	KeepOutOfOutput(secrets ...string)
	Redact(text string) string
	// Waiting says what the task waits for, until DoneWaiting.
	Waiting(what string)
	DoneWaiting()
}

// NewRequest renders a call with names. server is the call's connection, or nil.
// A fault in the call is a permanent error.
func NewRequest(call Call, server *connection.Connection, names *template.Context, log Log) (*Request, error) {
	r := &Request{endpoint: endpoint{header: http.Header{}, timeout: call.Timeout}, method: strings.ToUpper(call.Method), log: log}
	if server != nil {
		if err := r.configure(*server); err != nil {
			return nil, fault.Permanent(fmt.Errorf("connection %q: %w", call.Connection, err))
		}
	}
	source := call.URL
	urlNames := names
	if call.Address != "" {
		source = "{{ address }}"
		urlNames = call.AddressFrom.Holding("address", call.Address)
	}
	reference, err := renderURL(source, urlNames)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	if call.ConnectionIsDefault && isOtherServer(r.address, reference) {
		r.endpoint = endpoint{header: http.Header{}, timeout: call.Timeout}
	}
	if err := r.complete(reference, call); err != nil {
		return nil, fault.Permanent(err)
	}
	if err := r.setBody(call, names); err != nil {
		return nil, fault.Permanent(err)
	}
	if r.tokens != nil {
		r.tokens.ask = call.Tokens
		r.tokens.log = log
	}
	return r, nil
}

func (r *Request) complete(reference string, call Call) (err error) {
	r.address, err = resolve(r.address, reference)
	if err != nil {
		return fmt.Errorf("url: %w", err)
	}
	if user := r.address.User; user != nil {
		password, _ := user.Password()
		token := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		r.log.Hide(password)
		r.log.Conceal(strings.TrimRight(token, "="))
		r.header.Set("Authorization", "Basic "+token)
		r.address.User = nil
	}
	for name, value := range call.Headers {
		if err := r.setHeader(name, value); err != nil {
			return fmt.Errorf("headers: %w", err)
		}
		if strings.EqualFold(name, "Authorization") {
			r.tokens = nil
		}
		if words := strings.Fields(value); secret.IsTokenName(name) && len(words) > 0 {
			r.log.Conceal(words[len(words)-1]) // without a scheme such as Bearer
		}
	}
	if r.method != "" && !httpguts.ValidHeaderFieldName(r.method) {
		return fmt.Errorf("method: %.40q is not one such as GET or POST", call.Method)
	}
	return r.setQuery(call.Query)
}

// Hostname is the name of the host that the request goes to, without a port.
func (r *Request) Hostname() string { return r.address.Hostname() }

// HideAddress keeps the path and the query out of the attempt's log and error, where they are
// a secret that an answer may quote: whole, or by any part that is long enough to be a key.
func (r *Request) HideAddress() {
	const shortestKey = 8
	query, _ := url.QueryUnescape(r.address.RawQuery)
	for _, whole := range []string{r.address.EscapedPath(), r.address.Path, r.address.RawQuery, query} {
		if whole != "/" {
			r.log.Hide(whole)
		}
		for part := range strings.FieldsFuncSeq(whole, func(c rune) bool { return strings.ContainsRune("/&=", c) }) {
			if len(part) >= shortestKey {
				r.log.Hide(part)
			}
		}
	}
}

// Method is the method that Send uses.
func (r *Request) Method() string {
	if r.Body != nil {
		return cmp.Or(r.method, http.MethodPost)
	}
	return cmp.Or(r.method, http.MethodGet)
}

// withoutURL drops the URL that the standard library quotes in its errors.
func withoutURL(err error) error {
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		return quoted.Err
	}
	return err
}
