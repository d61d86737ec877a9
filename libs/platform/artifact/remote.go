package artifact

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"

	"github.com/sluice-workflows/sluice/libs/connectors/s3"
)

const (
	// outageTimeout is how long a bucket may be unreachable before a task fails for it.
	outageTimeout = 30 * time.Second
	// maxTransfers is how many files of one attempt are under way together.
	maxTransfers = 8
)

// openS3 takes s3://bucket/prefix, with the options of gocloud.dev/blob/s3blob. It sends nothing yet.
func openS3(address url.URL) (*Store, error) {
	if address.User != nil || address.Host == "" {
		return nil, errors.New("expected s3://bucket/prefix, with the login in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	prefix := strings.TrimPrefix(strings.Trim(address.Path, "/")+"/", "/")
	address.Path = ""
	address.RawPath = ""
	bucket, err := blob.OpenBucket(context.Background(), address.String())
	if err != nil {
		return nil, err
	}
	return overBucket(blob.PrefixedBucket(bucket, prefix), (&url.URL{Scheme: "s3", Host: address.Host, Path: "/" + prefix}).String())
}

func overBucket(bucket *blob.Bucket, address string) (*Store, error) {
	copies, err := newLocalCache()
	if err != nil {
		return nil, errors.Join(err, bucket.Close())
	}
	return &Store{bucket: bucket, dir: copies.dir, cache: copies, addresses: newAddresses(address, copies.dir)}, nil
}

// withRetry repeats a request while the bucket is unreachable. Its error is fs.ErrNotExist or fs.ErrExist where that is the cause.
func (s *Store) withRetry(ctx context.Context, request func() error) error {
	var since time.Time
	for {
		err := request()
		switch code := gcerrors.Code(err); code {
		case gcerrors.NotFound:
			return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
		case gcerrors.FailedPrecondition:
			return fmt.Errorf("%w: %w", fs.ErrExist, err)
		}
		if since.IsZero() {
			since = time.Now()
		}
		if !isTransient(err) || time.Since(since) > outageTimeout {
			return err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
			return err
		}
	}
}

func isTransient(err error) bool {
	var answer interface{ HTTPStatusCode() int }
	if !errors.As(err, &answer) {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	status := answer.HTTPStatusCode() // 0 if there was no answer
	return status == 0 || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func (s *Store) read(ctx context.Context, key string) (data []byte, err error) {
	err = s.withRetry(ctx, func() error {
		reader, err := s.bucket.NewReader(ctx, key, s3.QuietRead)
		if err != nil {
			return err
		}
		defer reader.Close()
		buffer := bytes.NewBuffer(make([]byte, 0, reader.Size()+bytes.MinRead))
		_, err = io.Copy(buffer, reader)
		data = buffer.Bytes()
		return err
	})
	return data, err
}

// upload stores an object. With once, it returns fs.ErrExist if the key is taken.
func (s *Store) upload(ctx context.Context, key string, content io.ReadSeeker, once bool) error {
	return s.withRetry(ctx, func() error {
		if _, err := content.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return s.copyToBucket(ctx, key, content, once)
	})
}

func (s *Store) copyToBucket(ctx context.Context, key string, content io.Reader, once bool) error {
	return s3.Write(ctx, s.bucket, key, blob.WriterOptions{IfNotExist: once}, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
}

// uploadOnce uploads an object, or returns fs.ErrExist if the key is taken. It first checks that the server
// honours If-None-Match, since otherwise a second writer would silently overwrite the first.
func (s *Store) uploadOnce(ctx context.Context, key string, content io.ReadSeeker) error {
	for tries := 0; !s.refusesTakenKeys.Load(); tries++ {
		if tries == 2 {
			return errors.New("the S3 server ignores If-None-Match, which Sluice needs")
		}
		if err := s.upload(ctx, "conditional-write", bytes.NewReader([]byte("\n")), true); errors.Is(err, fs.ErrExist) {
			s.refusesTakenKeys.Store(true)
		} else if err != nil {
			return err
		}
	}
	return s.upload(ctx, key, content, true)
}

func (s *Store) uploadFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.upload(ctx, s.KeyOf(path), file, false)
}

// download returns a new file with the object's content, for the caller to rename.
func (s *Store) download(ctx context.Context, key string) (path string, err error) {
	err = s.withRetry(ctx, func() error {
		path, err = s.cache.writeTemporary(func(file io.Writer) error { return s.bucket.Download(ctx, key, file, s3.QuietRead) })
		return err
	})
	return path, err
}

// deleteObject deletes an object. A missing one is not an error.
func (s *Store) deleteObject(ctx context.Context, key string) error {
	if err := s.withRetry(ctx, func() error { return s.bucket.Delete(ctx, key) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// list calls see with each key under a folder, in order, until it returns false. With a delimiter, a subfolder is
// listed in place of its contents.
func (s *Store) list(ctx context.Context, folder, delimiter string, see func(key string) bool) error {
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := s.withRetry(ctx, func() error {
			objects, next, err := s.bucket.ListPage(ctx, token, 1000, &blob.ListOptions{Prefix: folder + "/", Delimiter: delimiter})
			if err == nil {
				page = objects
				token = next
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, object := range page {
			if !see(object.Key) {
				return nil
			}
		}
	}
	return nil
}
