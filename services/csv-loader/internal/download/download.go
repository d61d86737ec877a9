// Package download copies a remote file to disk, whole or not at all.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

const (
	// DefaultMaxBytes is the size limit of one file.
	DefaultMaxBytes = 10_000_000_000

	tries        = 3
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

// A Download is one file on its way into File.
type Download struct {
	File *os.File
	// MaxBytes defaults to DefaultMaxBytes.
	MaxBytes int64
	// OnBytes is told of each change in how many bytes File has.
	OnBytes func(change int64)

	// Size is how many bytes File has.
	Size int64
	// Name is the one that the server gave the file, if it did.
	Name string

	doubtedSize int64 // of the latest body that may have been cut
}

// passingStatuses are the answers that a later request may not get.
var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

var errUnconfirmed = errors.New("the download has no length, so it may be cut off unless it comes twice with the same size")

// A notFoundError is an answer that says that there is no such file.
type notFoundError struct{ error }

func (notFoundError) Is(target error) bool { return target == fs.ErrNotExist }

// Get makes a request, and repeats it after a passing failure. The error for a
// missing file is [fs.ErrNotExist].
func (d *Download) Get(ctx context.Context, request *webcall.Request, log *worker.Log) error {
	for try, pause := 1, firstPause; ; try, pause = try+1, 4*pause {
		passing, wait := false, pause
		receive := func(answer *webcall.Stream) error {
			passing = slices.Contains(passingStatuses, answer.Status)
			wait = max(pause, retryAfter(answer.Header))
			return d.receive(ctx, answer)
		}
		err := request.Stream(ctx, receive)
		if errors.Is(err, errUnconfirmed) {
			err = request.Stream(ctx, receive)
		}
		if !passing && !errors.Is(err, webcall.ErrNoAnswer) || try == tries || wait > longestPause {
			return err
		}
		log.Printf("%s: %v; trying again in %s.", request.Location(), err, wait)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func retryAfter(header http.Header) time.Duration {
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at)
	}
	seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16) // too large a number gives the largest
	return time.Duration(seconds) * time.Second
}

func (d *Download) receive(ctx context.Context, answer *webcall.Stream) error {
	switch err := answer.Err(); {
	case answer.Status == http.StatusNotFound, answer.Status == http.StatusGone:
		if d.Size > 0 { // as with a link that serves once
			return fmt.Errorf("%w, after an earlier download that may have been cut off", err)
		}
		return notFoundError{err}
	case err != nil:
		return err
	case answer.Status == http.StatusAccepted, answer.Status == http.StatusPartialContent:
		return fmt.Errorf("%s, which is not the whole file", answer)
	}
	_, disposition, _ := mime.ParseMediaType(answer.Header.Get("Content-Disposition"))
	d.Name = disposition["filename"]
	if err := d.Copy(ctx, answer.Content, answer.Length); err != nil {
		return err
	}
	return d.inspect(answer)
}

// Copy makes content the whole of File. length is its size, or -1.
func (d *Download) Copy(ctx context.Context, content io.Reader, length int64) error {
	limit := cmp.Or(d.MaxBytes, DefaultMaxBytes)
	tooLarge := fault.Permanent(fmt.Errorf("the file is over the limit of %d bytes (see `max_bytes` of csv.fetch)", limit))
	if length > limit {
		return tooLarge
	}
	if err := d.File.Truncate(0); err != nil {
		return err
	}
	d.grow(-d.Size)
	bufferSize := int64(128 << 10)
	if length >= 0 {
		bufferSize = min(bufferSize, length+1)
	}
	for buffer := make([]byte, bufferSize); ctx.Err() == nil; {
		n, readErr := content.Read(buffer)
		if d.Size+int64(n) > limit {
			return tooLarge
		}
		if _, err := d.File.WriteAt(buffer[:n], d.Size); err != nil {
			return err
		}
		d.grow(int64(n))
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
	return context.Cause(ctx)
}

func (d *Download) grow(change int64) {
	d.Size += change
	d.OnBytes(change)
}
