package webcall

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/secret"
)

const (
	tracerName   = "github.com/sluice-workflows/sluice/libs/connectors/webcall"
	maxRedirects = 10
)

// ErrNoAnswer marks a request that got no whole answer: the server was not reached, hung up or took too long.
// The server may still have acted on it.
var ErrNoAnswer = errors.New("no answer")

var errRedirectLoop = fmt.Errorf("it redirects more than %d times", maxRedirects)

var client = &http.Client{Transport: newTransport(), CheckRedirect: followRedirect}

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	transport.MaxResponseHeaderBytes = 1 << 20
	return transport
}

// safeMethods change nothing on the server, so one that gets no answer leaves no doubt.
var safeMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions}

// Send makes the request. Any status is a Response; see [Response.Err].
func (r *Request) Send(ctx context.Context) (response *Response, _ error) {
	err := r.authorized(ctx, func(bool) (status int, err error) {
		response, err = r.sendOnce(ctx)
		if err != nil {
			return 0, err
		}
		return response.Status, nil
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (r *Request) sendOnce(ctx context.Context) (*Response, error) {
	ctx, end := r.startSpan(ctx)
	var sent atomic.Bool
	response, err := r.exchange(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}))
	if err != nil {
		end(0, err)
		err = r.explain(ctx, withoutURL(err))
		if sent.Load() && !slices.Contains(safeMethods, r.Method()) && !fault.IsPermanent(err) {
			err = fault.OutcomeUnknown(err)
		}
		return nil, err
	}
	end(response.Status, nil)
	if response.Body != nil {
		response.Body = []byte(r.log.RedactData(string(response.Body))) // a server may quote the request
		r.log.Conceal(record.MergeConcealed(nil, secret.TokensIn(response.Body))...)
	}
	return response, nil
}

// startSpan returns the function that ends the span, with a status of 0 if there was no answer.
func (r *Request) startSpan(ctx context.Context) (context.Context, func(status int, err error)) {
	ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(tracerName).Start(ctx, r.Method(),
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(semconv.HTTPRequestMethodKey.String(r.Method()), semconv.ServerAddress(r.Hostname())))
	return ctx, func(status int, err error) {
		if err != nil || status >= http.StatusBadRequest {
			span.SetStatus(codes.Error, "")
		}
		if status != 0 {
			span.SetAttributes(semconv.HTTPResponseStatusCode(status))
		}
		span.End()
	}
}

func (r *Request) exchange(ctx context.Context) (*Response, error) {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("it took over %s", r.timeout))
		defer cancel()
	}
	answer, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	response := responseOf(answer)
	if answer.ContentLength <= MaxBody {
		response.Body, err = io.ReadAll(io.LimitReader(answer.Body, MaxBody+1))
	}
	if answer.ContentLength > MaxBody || len(response.Body) > MaxBody {
		response.Body = nil
		response.BodyOmitted = true
	}
	return &response, err
}

func (r *Request) open(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method(), r.address.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "sluice")
	if r.Body != nil {
		request.Header.Set("Content-Type", cmp.Or(r.contentType, "application/json"))
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	maps.Copy(request.Header, r.header)
	if host := r.header.Get("Host"); host != "" {
		request.Host = host
	}
	request.Close = r.limited
	return client.Do(request)
}

func (r *Request) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("the request to %s was stopped: %w", origin(r.address), context.Cause(ctx))
	case errors.Is(err, errRedirectLoop), errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(*tls.CertificateVerificationError)):
		return fault.Permanent(fmt.Errorf("%s: %w", origin(r.address), err))
	default:
		return fmt.Errorf("%w from %s: %w", ErrNoAnswer, origin(r.address), err)
	}
}

// harmlessHeaders are those that may go on to another server. Any other could be a credential.
var harmlessHeaders = []string{"Accept", "Content-Type", "User-Agent", "Traceparent"}

func followRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	switch {
	case len(earlier) > maxRedirects:
		return errRedirectLoop
	case next.Method != earlier[len(earlier)-1].Method && next.Response.StatusCode != http.StatusSeeOther:
		// Following would turn a POST into a GET, whose success would hide that nothing was posted.
		return http.ErrUseLastResponse
	}
	next.Close = first.Close
	next.Header.Del("Referer")
	isForeign := func(hop *http.Request) bool { return !sharesCredentials(first.URL, hop.URL) }
	if isForeign(next) || slices.ContainsFunc(earlier, isForeign) {
		maps.DeleteFunc(next.Header, func(name string, _ []string) bool { return !slices.Contains(harmlessHeaders, name) })
	}
	return nil
}
