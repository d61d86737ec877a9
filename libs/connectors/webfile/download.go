package webfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

const (
	maxTries     = 3
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

var errUnconfirmed = errors.New("the download has no length, so it may be cut off unless it comes twice with the same size")

// Read makes the request, and repeats it after a transient failure.
func (r *resource) Read(ctx context.Context, _ string, consume func(location.Content) error) error {
	d := download{request: r.request, consume: consume}
	backoff := retry.Backoff{First: firstPause, Max: longestPause, Factor: 4}
	for try := range backoff.Tries(ctx) {
		err := d.try(ctx)
		try.Pause = max(try.Pause, d.retryAfter)
		if !d.isTransient(err) || try.Number == maxTries || try.Pause > longestPause {
			return err
		}
		r.log.Printf("%s: %v; trying again in %s.", r.request.PublicURL(), err, try.Pause)
	}
	return context.Cause(ctx)
}

// A download is the tries at reading one file.
type download struct {
	request *webcall.Request
	consume func(location.Content) error

	// status and retryAfter are from the latest answer, or zero if the latest request had none.
	status     int
	retryAfter time.Duration
	// body is the latest that was read.
	body body
	// unconfirmedSize is that of the latest body that may have been cut off.
	unconfirmedSize int64
}

func (d *download) try(ctx context.Context) error {
	d.status = 0
	d.retryAfter = 0
	err := d.request.Stream(ctx, d.receive)
	if errors.Is(err, errUnconfirmed) {
		err = d.request.Stream(ctx, d.receive)
	}
	return err
}

func (d *download) isTransient(err error) bool {
	return webcall.IsTransient(d.status) ||
		errors.Is(err, webcall.ErrNoAnswer) || errors.Is(err, location.ErrCutOff) || errors.Is(err, errUnconfirmed)
}

func (d *download) receive(answer *webcall.Stream) error {
	d.status = answer.Status
	d.retryAfter = answer.RetryAfter()
	if err := d.checkStatus(answer); err != nil {
		return err
	}
	d.body = body{Reader: answer.Content}
	if err := d.consume(location.Content{Reader: &d.body, Size: answer.Length, Web: describe(answer)}); err != nil {
		return err
	}
	// An archive's checksum shows a cut. Any other cut is unlikely to recur at the same byte.
	mayBeCut := answer.Unframed && d.body.size > 0 && archive.PackingOf(d.body.start) == archive.None
	if mayBeCut && d.body.size != d.unconfirmedSize {
		d.unconfirmedSize = d.body.size
		return errUnconfirmed
	}
	return nil
}

func (d *download) checkStatus(answer *webcall.Stream) error {
	switch answer.Status {
	case http.StatusNotFound, http.StatusGone:
		if d.body.size > 0 { // as with a link that serves once
			return fmt.Errorf("%w, after an earlier download that may have been cut off", answer.Err())
		}
		return markedError{answer.Err(), fs.ErrNotExist}
	case http.StatusAccepted, http.StatusPartialContent:
		return fmt.Errorf("%s, which is not the whole file", answer)
	default:
		return answer.Err()
	}
}

func describe(answer *webcall.Stream) *location.WebAnswer {
	// A header that cannot be parsed counts as absent.
	mediaType, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type"))
	_, disposition, _ := mime.ParseMediaType(answer.Header.Get("Content-Disposition"))
	return &location.WebAnswer{FileName: disposition["filename"], MediaType: mediaType, Unframed: answer.Unframed}
}

// A body notes how many bytes were read from it, and the first of them.
type body struct {
	io.Reader
	size  int64
	start []byte
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.size += int64(n)
	b.start = append(b.start, p[:min(n, archive.MagicSize-len(b.start))]...)
	return n, err
}
