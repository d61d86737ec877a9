package s3

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// maxCopyBytes is the size of the largest object that S3 copies in one request.
const maxCopyBytes = 5 << 30

// Move copies and deletes, each only if the object is still the one that was looked at.
func (p *place) Move(ctx context.Context, from, to string, options location.MoveOptions) error {
	source, err := p.file(ctx, from)
	if err != nil {
		return err
	}
	target, err := p.file(ctx, to)
	if err != nil {
		return err
	}
	info, err := p.statFile(ctx, from, options.Version)
	if err != nil || source.bucket == target.bucket && source.key == target.key {
		return err
	}
	version := location.VersionOf(info)
	if info.Size() > maxCopyBytes || source.bucket != target.bucket {
		return location.MoveByCopy(ctx, location.File{Location: p, Path: from, Version: version}, location.File{Location: p, Path: to}, options.IfTaken)
	}
	if err := target.checkFree(ctx, options.IfTaken); err != nil {
		return err
	}
	err = source.store.Copy(ctx, target.key, source.key, copyIf(version, options.IfTaken))
	if isUnmetCondition(err) { // the answer does not say which
		if _, err := p.statFile(ctx, from, version); err != nil {
			return err
		}
		return fs.ErrExist
	}
	if err != nil {
		return explain(source.bucket, err)
	}
	return p.Remove(ctx, from, version)
}

func (p *place) statFile(ctx context.Context, name, version string) (fs.FileInfo, error) {
	info, err := p.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return nil, errFolder
	}
	return info, location.CheckVersion(version, location.VersionOf(info))
}

func etagOf(version string) *string { return aws.String(`"` + version + `"`) }

func copyIf(version string, taken location.IfTaken) *blob.CopyOptions {
	return &blob.CopyOptions{BeforeCopy: func(as func(any) bool) error {
		var input *awss3.CopyObjectInput
		if !as(&input) {
			return errors.ErrUnsupported
		}
		// The library writes a space as +, which is a plus sign to some servers.
		input.CopySource = aws.String(strings.ReplaceAll(*input.CopySource, "+", "%20"))
		input.CopySourceIfMatch = etagOf(version)
		if taken == location.Refuse {
			input.IfNoneMatch = aws.String("*")
		}
		return nil
	}}
}

// Remove looks first, since not every server heeds If-Match on a delete.
func (p *place) Remove(ctx context.Context, name, version string) error {
	o, err := p.file(ctx, name)
	if err != nil {
		return err
	}
	_, err = p.statFile(ctx, name, version)
	if err == nil {
		err = p.delete(ctx, o, version)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (p *place) delete(ctx context.Context, o object, version string) error {
	input := &awss3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key}
	if version != "" {
		input.IfMatch = etagOf(version)
	}
	_, err := p.client.DeleteObject(ctx, input)
	switch {
	case isUnmetCondition(err):
		return location.ErrChanged
	case codeOf(err) == "NotImplemented" && version != "":
		return p.delete(ctx, o, "")
	default:
		return explain(o.bucket, err)
	}
}
