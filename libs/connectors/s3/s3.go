// Package s3 is the location of the objects in an S3 bucket. A key's slashes make its folders.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/url"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
	"gocloud.dev/gcerrors"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// maxCopyBytes is the size of the largest object that S3 copies in one request.
const maxCopyBytes = 5 << 30

// Driver serves URLs such as s3://bucket/folder/file.csv?region=eu-west-1, with the executor's own credentials.
var Driver = location.Driver{Schemes: []string{"s3"}, Open: open}

func open(ctx context.Context, site location.Site) (location.Location, error) {
	root, err := url.Parse(site.URL)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	store, err := blob.OpenBucket(ctx, site.URL)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	return &bucket{store: store, root: *root}, nil
}

type bucket struct {
	store *blob.Bucket
	root  url.URL
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }

// folderKey returns the start of the keys in a folder.
func folderKey(path string) string {
	if path == "." {
		return ""
	}
	return keyOf(strings.TrimSuffix(path, "/") + "/")
}

func namesFolder(path string) bool { return path == "" || strings.HasSuffix(path, "/") }

// versionOf takes an ETag as opaque text: that of an object in parts, or an encrypted one, is no checksum.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

var errFolder = fault.Permanent(errors.New("it is a folder, not a file"))

func (b *bucket) URI(path string) string {
	address := b.root
	address.Path = "/" + keyOf(path)
	return address.String()
}

func (b *bucket) ConnectionID() string { return "" }

func (b *bucket) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	if !namesFolder(name) {
		attributes, err := b.store.Attributes(ctx, keyOf(name))
		if err == nil {
			return location.FileInfo(path.Base(name), attributes.Size, attributes.ModTime, versionOf(&attributes.ETag)), nil
		}
		if gcerrors.Code(err) != gcerrors.NotFound {
			return nil, err
		}
	}
	// A listing shows whether it is a folder. Unlike the answer to HEAD, it also tells a missing bucket from a missing key.
	objects, _, err := b.store.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: folderKey(name)})
	switch {
	case err != nil:
		return nil, b.explain(err)
	case len(objects) == 0:
		return nil, fs.ErrNotExist
	default:
		return location.FolderInfo(path.Base(name)), nil
	}
}

func (b *bucket) List(ctx context.Context, folder, prefix string) ([]fs.DirEntry, error) {
	start := folderKey(folder)
	// MinIO refuses a prefix whose last element is . or .., so less is asked for.
	objects := b.store.List(&blob.ListOptions{Prefix: start + strings.TrimRight(prefix, "."), Delimiter: "/"})
	var entries []fs.DirEntry
	for {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, b.explain(err)
		}
		name, isFolder := strings.CutSuffix(strings.TrimPrefix(object.Key, start), "/")
		switch {
		case name == "": // the empty object that consoles make to show the folder itself
		case !strings.HasPrefix(name, prefix):
		case isFolder:
			entries = append(entries, fs.FileInfoToDirEntry(location.FolderInfo(name)))
		default:
			var listed types.Object
			object.As(&listed)
			entries = append(entries, fs.FileInfoToDirEntry(location.FileInfo(name, object.Size, object.ModTime, versionOf(listed.ETag))))
		}
	}
}

func (b *bucket) Read(ctx context.Context, path string, consume func(location.Content) error) error {
	if namesFolder(path) {
		return errFolder
	}
	reader, err := b.store.NewReader(ctx, keyOf(path), QuietRead)
	if err != nil {
		return b.explain(err)
	}
	defer reader.Close()
	var answer awss3.GetObjectOutput
	reader.As(&answer)
	return consume(location.Content{Reader: reader, Size: reader.Size(), Version: versionOf(answer.ETag)})
}

func (b *bucket) Replace(ctx context.Context, name string, write func(io.Writer) error) error {
	if namesFolder(name) {
		return errFolder
	}
	options := blob.WriterOptions{ContentType: mime.TypeByExtension(path.Ext(name))}
	return b.explain(Write(ctx, b.store, keyOf(name), options, write))
}

func (b *bucket) Move(ctx context.Context, from, to string) error {
	info, err := b.Stat(ctx, from)
	switch {
	case err != nil:
		return err
	case info.IsDir() || namesFolder(to):
		return errFolder
	case keyOf(from) == keyOf(to):
		return nil
	case info.Size() > maxCopyBytes:
		return location.MoveByCopy(ctx, location.File{Location: b, Path: from}, location.File{Location: b, Path: to})
	}
	if err := b.store.Copy(ctx, keyOf(to), keyOf(from), strictCopy); err != nil {
		return b.explain(err)
	}
	return b.Remove(ctx, from)
}

func (b *bucket) Remove(ctx context.Context, path string) error {
	err := b.store.Delete(ctx, keyOf(path))
	if gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	_, err = b.Stat(ctx, path) // is it the key that is missing, or the bucket?
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) Close() error { return b.store.Close() }

// explain tells a missing key from a missing bucket, which the library calls NotFound alike.
func (b *bucket) explain(err error) error {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	switch refusal.ErrorCode() {
	case "NoSuchKey":
		return fs.ErrNotExist
	case "NoSuchBucket":
		return fault.Permanent(fmt.Errorf("there is no bucket %q; check its name, and the URL's region and endpoint", b.root.Host))
	default:
		return err
	}
}
