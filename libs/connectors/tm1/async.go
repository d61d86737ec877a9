package tm1

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// withGrace returns a context that ends cleanupTimeout after ctx does.
func withGrace(ctx context.Context) (_ context.Context, release func()) {
	graceful, abandon := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupTimeout, abandon) })
	return graceful, func() {
		stop()
		abandon()
	}
}

// doAsync makes a request that the server may run as an asynchronous job, and waits for the result.
func (c *Client) doAsync(ctx context.Context, slow call) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	// The request gets a grace period after ctx ends, since only its response names the job to cancel.
	sending, release := withGrace(ctx)
	defer release()
	job, final := "", slow
	slow.read = func(answer *http.Response) error {
		if answer.StatusCode != http.StatusAccepted {
			return final.take(answer)
		}
		_, id, found := strings.Cut(answer.Header.Get("Location"), "_async")
		job = "/_async" + id
		if !found {
			return errors.New("the server accepted the request, and did not say where its result is")
		}
		return nil
	}
	if err := c.send(sending, &slow); err != nil || job == "" {
		return err
	}
	return c.await(ctx, job, &final)
}

// await polls a job until it is done. If it must stop waiting, it cancels the job.
func (c *Client) await(ctx context.Context, job string, final *call) (outcome error) {
	done := false
	poll := &call{method: http.MethodGet, path: job, read: func(answer *http.Response) error {
		done = answer.StatusCode != http.StatusAccepted
		if done {
			outcome = takeResult(answer, final)
		}
		return nil
	}}
	for began := time.Now(); !done; {
		// Polling at a fifth of the elapsed time notices a result soon, with few requests.
		err := sleep(ctx, min(max(time.Since(began)/5, 3*time.Millisecond), time.Second))
		if err == nil {
			err = repeat(ctx, func() error { return c.send(ctx, poll) })
		}
		if hasStatus(err, http.StatusNotFound) {
			return errors.New("the server has lost the result of a request, which may have been carried out")
		} else if err != nil && !done {
			return c.cancelJob(ctx, job, err)
		}
	}
	return outcome
}

// ErrCancelled marks the error of a request whose job the server has confirmed to be cancelled.
var ErrCancelled = errors.New("the server has cancelled the request")

// cancelJob cancels a job that cannot be awaited, for that cause.
func (c *Client) cancelJob(ctx context.Context, job string, cause error) error {
	if err := c.remove(ctx, job); err != nil {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w; %w", cause, ErrCancelled)
}

// takeResult unwraps the job's response from a poll, in the format of v12 or v11. A poll in neither format is the
// response itself.
func takeResult(poll *http.Response, final *call) (err error) {
	if result := poll.Header.Get("asyncresult"); result != "" {
		code, _, _ := strings.Cut(result, " ")
		poll.StatusCode, err = strconv.Atoi(code)
		if err != nil {
			return fmt.Errorf("the server gave %q as a request's result", result)
		}
		return final.take(poll)
	}
	body := bufio.NewReader(poll.Body)
	if start, _ := body.Peek(len("HTTP/")); string(start) != "HTTP/" {
		return final.take(&http.Response{StatusCode: poll.StatusCode, Header: poll.Header, Body: io.NopCloser(body)})
	}
	answer, err := http.ReadResponse(body, nil)
	if err != nil {
		return fmt.Errorf("read a request's result: %w", err)
	}
	defer answer.Body.Close()
	if answer.Header.Get("Content-Encoding") == "gzip" {
		answer.Body, err = gzip.NewReader(answer.Body)
		if err != nil {
			return err
		}
	}
	return final.take(answer)
}
