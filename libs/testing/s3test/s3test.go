// Package s3test gives a test a bucket on a real S3 server, MinIO.
// `scripts/setup minio` installs it. A test fails without it, and never skips.
package s3test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	bucketName = "test"
	login      = "sluice"
	password   = "test-password"
	// startTimeout only bounds a test that is failing.
	startTimeout = 90 * time.Second
	// untilInputCloses runs a program, and ends it when its input closes, which happens however the test binary ends.
	untilInputCloses = `exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@"`
)

// A Bucket and its server last as long as their test.
type Bucket struct {
	t        *testing.T
	endpoint string
	client   *s3.Client
}

// Start returns an empty bucket. It sets a login in the environment, so its test cannot be parallel.
func Start(t *testing.T) *Bucket {
	t.Setenv("AWS_ACCESS_KEY_ID", login)
	t.Setenv("AWS_SECRET_ACCESS_KEY", password)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	b := &Bucket{t: t}
	// Another process may take a port between its choice and the server's start.
	var err error
	for range 3 {
		err = b.launch()
		if err == nil {
			break
		}
	}
	b.check(err)
	credentials := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: login, SecretAccessKey: password}, nil
	}
	b.client = s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: &b.endpoint, UsePathStyle: true, Credentials: aws.CredentialsProviderFunc(credentials)})
	_, err = b.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(bucketName)})
	b.check(err)
	return b
}

func (b *Bucket) launch() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.check(err)
	address := listener.Addr().String()
	b.check(listener.Close())
	b.endpoint = "http://" + address

	dir := b.t.TempDir()
	process := exec.Command("/bin/sh", "-c", untilInputCloses, "s3test", b.program(), "server", "--quiet", "--address", address, filepath.Join(dir, "data"))
	process.Env = []string{"HOME=" + dir, "MINIO_ROOT_USER=" + login, "MINIO_ROOT_PASSWORD=" + password, "MINIO_BROWSER=off", "MINIO_UPDATE=off"}
	var printed bytes.Buffer
	process.Stdout = &printed
	process.Stderr = &printed
	input, err := process.StdinPipe()
	b.check(err)
	b.check(process.Start())
	exited := make(chan struct{})
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	b.t.Cleanup(func() {
		_ = input.Close()
		<-exited
	})

	deadline := time.After(startTimeout)
	for !b.isReady() {
		select {
		case <-exited:
			return fmt.Errorf("MinIO ended: %s", printed.Bytes())
		case <-deadline:
			b.t.Fatal("s3test: MinIO did not start")
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (b *Bucket) isReady() bool {
	response, err := http.Get(b.endpoint + "/minio/health/cluster")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// program finds MinIO in the repository that the test runs in, or else on the PATH.
func (b *Bucket) program() string {
	dir, err := os.Getwd()
	b.check(err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if path, err := exec.LookPath(filepath.Join(dir, ".cache", "minio", "bin", "minio")); err == nil {
			return path
		}
	}
	path, err := exec.LookPath("minio")
	if err != nil {
		b.t.Fatal("s3test: MinIO is not installed; run scripts/setup minio")
	}
	return path
}

// URL names an object or a folder.
func (b *Bucket) URL(key string) string {
	return "s3://" + bucketName + "/" + key + "?region=us-east-1&use_path_style=true&endpoint=" + b.endpoint
}

// URI is that of a connection to the bucket.
func (b *Bucket) URI() string {
	return "s3://" + login + ":" + password + "@" + bucketName + "?endpoint=" + b.endpoint
}

// MisspeltURL is URL with a bucket that the server does not have.
func (b *Bucket) MisspeltURL(key string) string {
	return strings.Replace(b.URL(key), bucketName, "tset", 1)
}

// Put stores objects, given by their keys.
func (b *Bucket) Put(objects map[string]string) {
	for key, content := range objects {
		_, err := b.client.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: new(bucketName), Key: &key, Body: strings.NewReader(content)})
		b.check(err)
	}
}

// Keys lists the first thousand objects.
func (b *Bucket) Keys() []string {
	listing, err := b.client.ListObjectsV2(b.t.Context(), &s3.ListObjectsV2Input{Bucket: new(bucketName)})
	b.check(err)
	keys := make([]string, len(listing.Contents))
	for i, object := range listing.Contents {
		keys[i] = *object.Key
	}
	return keys
}

// UnfinishedUploads counts the multipart uploads of a key that were neither completed nor aborted.
func (b *Bucket) UnfinishedUploads(key string) int {
	listing, err := b.client.ListMultipartUploads(b.t.Context(), &s3.ListMultipartUploadsInput{Bucket: new(bucketName), Prefix: &key})
	b.check(err)
	return len(listing.Uploads)
}

func (b *Bucket) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("s3test: %v", err)
	}
}
