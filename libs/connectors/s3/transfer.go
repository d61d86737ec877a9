package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
)

// abortTimeout bounds the clean-up after a failed upload, which must go on although its task was stopped.
const abortTimeout = 10 * time.Second

// QuietRead keeps AWS's library from writing a line, which is not JSON, to the log for each object that has no checksum.
var QuietRead = &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
	var options *[]func(*awss3.Options)
	if as(&options) {
		*options = append(*options, func(o *awss3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
	}
	return nil
}}

// Write makes an object of what write writes. If write or the upload fails, or ctx ends, the old
// object stays, and the parts that were sent are deleted: S3 would otherwise keep them, and bill for them.
func Write(ctx context.Context, store *blob.Bucket, key string, options blob.WriterOptions, write func(io.Writer) error) error {
	uploading, cancel := context.WithCancel(ctx)
	defer cancel()
	var input *transfermanager.UploadObjectInput
	options.ContentType = cmp.Or(options.ContentType, "application/octet-stream")
	options.BeforeWrite = func(as func(any) bool) error {
		as(&input)
		return nil
	}
	writer, err := store.NewWriter(uploading, key, &options)
	if err != nil {
		return err
	}
	writeErr := write(writer)
	if writeErr != nil {
		cancel() // or Close would complete the object
	}
	uploadErr := writer.Close()
	err = cmp.Or(writeErr, uploadErr)

	// The library's own abort fails once its context has ended.
	var multipart interface{ UploadID() string }
	if errors.As(uploadErr, &multipart) {
		if abortErr := abort(ctx, store, input, multipart.UploadID()); abortErr != nil {
			return fmt.Errorf("%w; the parts of its upload are still in the bucket: %v", err, abortErr) //nolint:errorlint // only the first error decides what happens next
		}
	}
	return err
}

func abort(ctx context.Context, store *blob.Bucket, input *transfermanager.UploadObjectInput, uploadID string) error {
	var client *awss3.Client
	if !store.As(&client) {
		return errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
	defer cancel()
	_, err := client.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: input.Bucket, Key: input.Key, UploadId: aws.String(uploadID)})
	if refusal, ok := errors.AsType[smithy.APIError](err); ok && refusal.ErrorCode() == "NoSuchUpload" {
		return nil // the library has aborted it
	}
	return err
}
