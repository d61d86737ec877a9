package apiload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
)

const (
	// maxTries is for one page. A server that says when to come back gets more.
	maxTries        = 5
	maxInvitedTries = 20
	// longestWait is for a Retry-After, in a task that has no timeout.
	longestWait = 15 * time.Minute
	// quotedBytes is how much of a refusal is read.
	quotedBytes = 64 << 10
)

// fetch asks for a page until it has come whole, or is not worth another try. The page is nil unless the server answered.
func (l *listing) fetch(ctx context.Context, request *webcall.Request, isTransient func(status int) bool) (*page, error) {
	backoff := retry.Backoff{First: 500 * time.Millisecond, Max: 30 * time.Second, Jitter: true}
	start := l.records.position()
	for try := range backoff.Tries(ctx) {
		p, err := l.fetchOnce(ctx, request)
		if err == nil {
			return p, nil
		}
		if err := l.records.rewind(start); err != nil {
			return nil, err
		}
		var invited time.Duration
		if p != nil && p.Status/100 != 2 {
			invited = p.RetryAfter()
		}
		switch {
		case invited > timeLeft(ctx):
			// A retry of the task would come too early.
			return p, fault.Permanent(fmt.Errorf("%w; its Retry-After asks not to come back before %s, which is longer than the task may wait (see `timeout`)", err, timeIn(invited)))
		case !isWorthRepeating(p, err, isTransient), try.Number >= maxTries && invited == 0, try.Number >= maxInvitedTries:
			return p, err
		case invited > 0:
			try.Pause = invited
			l.attempt.Log.Waiting(fmt.Sprintf("the Retry-After of %s, until %s, since it answered %d to page %d", p.Origin, timeIn(invited), p.Status, l.number))
		default:
			l.attempt.Log.Waiting(fmt.Sprintf("another try at page %d: %v", l.number, err))
		}
	}
	return nil, context.Cause(ctx)
}

func isWorthRepeating(p *page, err error, isTransient func(status int) bool) bool {
	if errors.Is(err, webcall.ErrNoAnswer) || errors.Is(err, errCutShort) {
		return true
	}
	return p != nil && p.Status/100 != 2 && (isTransient(p.Status) || p.RetryAfter() > 0)
}

func timeLeft(ctx context.Context) time.Duration {
	if deadline, has := ctx.Deadline(); has {
		return max(time.Until(deadline), 0)
	}
	return longestWait
}

func timeIn(wait time.Duration) string { return time.Now().Add(wait).UTC().Format(time.RFC3339) }

func (l *listing) fetchOnce(ctx context.Context, request *webcall.Request) (p *page, _ error) {
	err := request.Stream(ctx, func(answer *webcall.Stream) error {
		p = &page{Response: answer.Response, records: l.records, log: l.attempt.Log}
		switch {
		case answer.Err() != nil:
			p.Body, _ = io.ReadAll(io.LimitReader(answer.Content, quotedBytes)) // the status says enough without it
			return webtask.Refusal(&p.Response, l.attempt.Log)
		case answer.Status == http.StatusNoContent:
			return nil
		default:
			return p.read(answer.Content, l.spec.Records)
		}
	})
	return p, err
}
