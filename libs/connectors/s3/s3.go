// Package s3 is the location of the objects in an S3 bucket. A key's slashes make its folders.
package s3

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/url"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/s3/s3spec"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// Driver serves paths on a connection of the type s3. With the executor's own
// credentials, it also serves URLs such as s3://bucket/folder/file.csv?region=eu-west-1.
var Driver = location.Driver{Schemes: []string{"s3"}, ConnectionTypes: s3spec.Connector.Types(), Open: open, Test: test}

func open(ctx context.Context, site location.Site) (location.Location, error) {
	if site.Connection != nil {
		return openConnection(ctx, *site.Connection)
	}
	root, err := url.Parse(site.URL)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	store, err := blob.OpenBucket(ctx, site.URL)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	p := &place{bucket: root.Host, query: root.RawQuery, storeOfURL: store}
	store.As(&p.client)
	return p, nil
}

// A place is one bucket, or all of a connection's.
type place struct {
	client     *awss3.Client
	connection string
	// bucket is empty if each path starts with its own.
	bucket string
	// query has the settings that a URL needs to reach the same server.
	query string
	// storeOfURL is nil for a connection.
	storeOfURL *blob.Bucket
}

// An object is a key in a bucket. It may stand for a folder.
type object struct {
	store       *blob.Bucket
	bucket, key string
}

func (p *place) split(name string) (bucket, key string) {
	if name == "." {
		name = ""
	}
	key = strings.TrimPrefix(name, "/")
	if p.bucket != "" {
		return p.bucket, key
	}
	bucket, key, _ = strings.Cut(key, "/")
	return bucket, key
}

func (p *place) object(ctx context.Context, name string) (object, error) {
	bucket, key := p.split(name)
	if p.storeOfURL != nil {
		return object{p.storeOfURL, bucket, key}, nil
	}
	if bucket == "" || strings.ContainsAny(bucket, "*?[") {
		return object{}, fault.Permanent(errors.New("the connection names no bucket, so the path must start with one, as in reports/in/sales.csv"))
	}
	store, err := s3blob.OpenBucket(ctx, p.client, bucket, nil) // it holds nothing but the client
	return object{store, bucket, key}, err
}

// file is object for a path that must not be a folder's.
func (p *place) file(ctx context.Context, name string) (object, error) {
	o, err := p.object(ctx, name)
	if err == nil && o.namesFolder() {
		return o, errFolder
	}
	return o, err
}

// folderKey returns the start of the keys in the folder o.
func (o object) folderKey() string {
	if o.namesFolder() {
		return o.key
	}
	return o.key + "/"
}

func (o object) namesFolder() bool { return o.key == "" || strings.HasSuffix(o.key, "/") }

// versionOf takes an ETag as opaque text: that of an object in parts, or an encrypted one, is no checksum.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func (p *place) URI(name string) string {
	bucket, key := p.split(name)
	return (&url.URL{Scheme: "s3", Host: bucket, Path: "/" + key, RawQuery: p.query}).String()
}

func (p *place) ConnectionID() string { return p.connection }

func (p *place) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	o, err := p.object(ctx, name)
	if err != nil {
		return nil, err
	}
	if !o.namesFolder() {
		attributes, err := o.store.Attributes(ctx, o.key)
		if err == nil {
			return location.FileInfo(path.Base(name), attributes.Size, attributes.ModTime, versionOf(&attributes.ETag)), nil
		}
		if gcerrors.Code(err) != gcerrors.NotFound {
			return nil, explain(o.bucket, err)
		}
	}
	// A listing shows whether it is a folder. Unlike the answer to HEAD, it also tells a missing bucket from a missing key.
	objects, _, err := o.store.ListPage(ctx, blob.FirstPageToken, 1, &blob.ListOptions{Prefix: o.folderKey()})
	switch {
	case err != nil:
		return nil, explain(o.bucket, err)
	case len(objects) == 0:
		return nil, fs.ErrNotExist
	default:
		return location.FolderInfo(path.Base(name)), nil
	}
}

func (p *place) List(ctx context.Context, folder, prefix string) ([]fs.DirEntry, error) {
	o, err := p.object(ctx, folder)
	if err != nil {
		return nil, err
	}
	start := o.folderKey()
	// MinIO refuses a prefix whose last element is . or .., so less is asked for.
	objects := o.store.List(&blob.ListOptions{Prefix: start + strings.TrimRight(prefix, "."), Delimiter: "/"})
	var entries []fs.DirEntry
	for {
		next, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, explain(o.bucket, err)
		}
		name, isFolder := strings.CutSuffix(strings.TrimPrefix(next.Key, start), "/")
		switch {
		case name == "": // the empty object that consoles make to show the folder itself
		case !strings.HasPrefix(name, prefix):
		case isFolder:
			entries = append(entries, fs.FileInfoToDirEntry(location.FolderInfo(name)))
		default:
			var listed types.Object
			next.As(&listed)
			entries = append(entries, fs.FileInfoToDirEntry(location.FileInfo(name, next.Size, next.ModTime, versionOf(listed.ETag))))
		}
	}
}

// Read needs no If-Match: the answer has the ETag of the very bytes that follow it.
func (p *place) Read(ctx context.Context, name string, consume func(location.Content) error) error {
	o, err := p.file(ctx, name)
	if err != nil {
		return err
	}
	reader, err := o.store.NewReader(ctx, o.key, QuietRead)
	if err != nil {
		return explain(o.bucket, err)
	}
	defer reader.Close()
	var answer awss3.GetObjectOutput
	reader.As(&answer)
	return consume(location.Content{Reader: reader, Size: reader.Size(), Version: versionOf(answer.ETag)})
}

func (p *place) Write(ctx context.Context, name string, taken location.IfTaken, write func(io.Writer) error) error {
	o, err := p.file(ctx, name)
	if err != nil {
		return err
	}
	if err := o.checkFree(ctx, taken); err != nil {
		return err
	}
	options := blob.WriterOptions{ContentType: mime.TypeByExtension(path.Ext(name)), IfNotExist: taken == location.Refuse}
	err = Write(ctx, o.store, o.key, options, write)
	if isUnmetCondition(err) {
		return fs.ErrExist
	}
	return explain(o.bucket, err)
}

// checkFree looks before a write, since not every server heeds If-None-Match. A write can replace
// no folder, so this needs no listing, which costs a server much more than a look at one key.
func (o object) checkFree(ctx context.Context, taken location.IfTaken) error {
	if taken == location.Replace {
		return nil
	}
	exists, err := o.store.Exists(ctx, o.key)
	if exists {
		return fs.ErrExist
	}
	return explain(o.bucket, err)
}

func (p *place) Close() error {
	if p.storeOfURL == nil {
		return nil
	}
	return p.storeOfURL.Close()
}
