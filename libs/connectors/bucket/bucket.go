// Package bucket reads and writes the objects that blob URLs name, and files that may be at a path or at such a URL.
package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

// A Bucket is the store of one URL, with the key in it that the URL names.
type Bucket struct {
	Key string
	// Pattern is Key as a glob, in which only a * that the URL does not percent-encode is a wildcard.
	Pattern string

	store   *blob.Bucket
	address url.URL
}

// Pattern returns the path of a blob URL as a glob.
func Pattern(address *url.URL) string {
	pieces := strings.Split(written(address), "*")
	for i, piece := range pieces {
		plain, _ := url.PathUnescape(piece) // the URL has been parsed
		pieces[i] = tasks.EscapeWildcards(plain)
	}
	return strings.Join(pieces, "*")
}

// written is the path as the URL spells it. RawPath is empty only if it has no plain *.
func written(address *url.URL) string {
	if address.RawPath != "" {
		return address.RawPath
	}
	return address.EscapedPath()
}

// Open takes a URL such as s3://bucket/folder/file.csv?region=eu-west-1.
func Open(ctx context.Context, location string) (*Bucket, error) {
	b, err := openFolder(ctx, location)
	if err == nil && (b.Key == "" || strings.HasSuffix(b.Key, "/")) {
		b.Close()
		return nil, fault.Permanent(fmt.Errorf("s3://%s/%s is a folder, not a file", b.address.Host, b.Key))
	}
	return b, err
}

func openFolder(ctx context.Context, location string) (*Bucket, error) {
	address, err := url.Parse(location)
	switch {
	case err != nil || address.User != nil: // the parser's own words may quote a password
		return nil, fault.Permanent(errors.New("expected a blob URL without a login, such as s3://bucket/file.csv"))
	case address.Scheme != "s3":
		return nil, fault.Permanent(fmt.Errorf("%s:// is not supported; a blob URL starts with file:// or s3://", address.Scheme))
	}
	b := &Bucket{Key: strings.TrimPrefix(address.Path, "/"), Pattern: strings.TrimPrefix(Pattern(address), "/"), address: *address}
	b.address.Path = ""
	b.address.RawPath = ""
	b.store, err = blob.OpenBucket(ctx, b.address.String())
	if err != nil {
		return nil, fault.Permanent(err)
	}
	return b, nil
}

// Close releases the bucket.
func (b *Bucket) Close() { _ = b.store.Close() }

// URL names one of the bucket's objects.
func (b *Bucket) URL(key string) string {
	address := b.address
	address.Path = "/" + key
	return address.String()
}

// Matches lists the keys that Pattern matches, in order. It stops one past the limit of a load.
func (b *Bucket) Matches(ctx context.Context) (keys []string, _ error) {
	if b.Pattern == tasks.EscapeWildcards(b.Key) {
		return []string{b.Key}, nil
	}
	prefix, _, _ := strings.Cut(b.Key, "*")
	for objects := b.store.List(&blob.ListOptions{Prefix: prefix}); len(keys) <= csvfile.MaxFiles; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if matches, _ := path.Match(b.Pattern, object.Key); matches && !strings.HasSuffix(object.Key, "/") {
			keys = append(keys, object.Key)
		}
	}
	return keys, nil
}

// Read opens an object. The error for one that is missing is [fs.ErrNotExist].
func (b *Bucket) Read(ctx context.Context, key string) (*blob.Reader, error) {
	reader, err := b.store.NewReader(ctx, key, artifact.QuietRead)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fs.ErrNotExist
	}
	return reader, err
}

// Replace writes the object at Key, which changes only if write succeeds.
func (b *Bucket) Replace(ctx context.Context, write func(io.Writer) error) error {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	writer, err := b.store.NewWriter(ctx, b.Key, &blob.WriterOptions{ContentType: "text/csv; charset=utf-8"})
	if err != nil {
		return err
	}
	if err := write(writer); err != nil {
		abandon()
		_ = writer.Close() // it reports only that it was abandoned
		return err
	}
	return writer.Close()
}
