package webcall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// A Stream is an answer whose body is still arriving.
type Stream struct {
	Response
	// Content fails with [ErrNoAnswer] if the body is cut off, or stalls.
	Content io.Reader
	// Length is the body's size, or -1 if the server did not give it.
	Length int64
	// Unframed says that only the closing of the connection ends the body, so that a cut does not show.
	Unframed bool
}

// Stream makes the request, and has consume read a body of any size. The request's time-out,
// a minute by default, bounds each silence of the server and not the whole exchange.
func (r *Request) Stream(ctx context.Context, consume func(*Stream) error) error {
	return r.authorized(ctx, func(isLast bool) (status int, _ error) {
		err := r.streamOnce(ctx, func(answer *Stream) error {
			status = answer.Status
			if status == http.StatusUnauthorized && !isLast {
				return nil
			}
			return consume(answer)
		})
		return status, err
	})
}

func (r *Request) streamOnce(ctx context.Context, consume func(*Stream) error) (err error) {
	idleTimeout := cmp.Or(r.timeout, time.Minute)
	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watchdog := time.AfterFunc(idleTimeout, func() { stop(fmt.Errorf("it was silent for %s", idleTimeout)) })
	defer watchdog.Stop()

	watched, end := r.startSpan(watched)
	status := 0
	defer func() { end(status, err) }()
	answer, err := r.open(watched)
	if err != nil {
		return r.explain(ctx, withoutURL(err))
	}
	defer answer.Body.Close()
	status = answer.StatusCode
	body := answer.Body
	return consume(&Stream{
		Response: responseOf(answer), Length: answer.ContentLength,
		Unframed: answer.ProtoMajor == 1 && answer.ContentLength < 0 && len(answer.TransferEncoding) == 0 && !answer.Uncompressed,
		Content: readerFunc(func(p []byte) (int, error) {
			watchdog.Reset(idleTimeout)
			n, err := body.Read(p)
			watchdog.Stop() // the time that consume takes is not the server's
			if err != nil && !errors.Is(err, io.EOF) {
				err = r.explain(ctx, fmt.Errorf("the download was cut off: %w", err))
			}
			return n, err
		}),
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func responseOf(answer *http.Response) Response {
	return Response{Status: answer.StatusCode, Header: answer.Header, Origin: origin(answer.Request.URL), address: answer.Request.URL}
}

// PublicURL is the address without the parts that may be secret: the login, the query,
// and the path of a connection whose password is its address.
func (r *Request) PublicURL() string {
	return origin(r.address) + strings.TrimPrefix(r.address.EscapedPath(), r.secretPath)
}

// Limited reports whether the connection has max_connections, of which a task holds one.
func (r *Request) Limited() bool { return r.limited }
