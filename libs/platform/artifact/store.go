// Package artifact stores data that is too large for a message or a database row. Every service of a deployment
// must reach the same store.
package artifact

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/data/location/local"
)

// A Store is a folder, or an S3 bucket. Put's objects are immutable, and each is named by its content.
type Store struct {
	bucket *blob.Bucket
	// dir is the store itself or, for a bucket, where this process has its copies.
	dir string

	// The rest is only for a bucket.

	cache            *localCache
	addresses        *addresses
	refusesTakenKeys atomic.Bool
}

// Open opens an s3:// URL or a folder, given as a path or a file:// URL, which it creates if need be.
func Open(location string) (*Store, error) {
	dir := location
	switch u, err := url.Parse(location); {
	case err != nil && strings.Contains(location, "://"):
		return nil, errors.New("artifact store: SLUICE_ARTIFACTS_URL is not a usable URL")
	case err != nil || u.Scheme == "":
	case u.Scheme == "s3":
		store, err := openS3(*u)
		if err != nil {
			return nil, fmt.Errorf("artifact store: %w", err)
		}
		return store, nil
	case u.Scheme != "file":
		return nil, fmt.Errorf("artifact store: %s:// is not supported; give a folder, or a file:// or s3:// URL", u.Scheme)
	case u.Host != "" && u.Host != "localhost" || u.Opaque != "":
		return nil, errors.New("artifact store: a file:// URL takes an absolute path, as in file:///srv/artifacts")
	default:
		dir = u.Path
	}
	if dir == "" {
		return nil, errors.New("artifact store: set SLUICE_ARTIFACTS_URL to a folder or an s3:// URL that all services share")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("artifact store: %w", err)
	}
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{
		CreateDir: true, NoTempDir: true, DirFileMode: 0o770, Metadata: fileblob.MetadataDontWrite,
	})
	if err != nil {
		return nil, fmt.Errorf("artifact store: %w", err)
	}
	return &Store{bucket: bucket, dir: dir}, nil
}

// Close releases the store.
func (s *Store) Close() error {
	if s.cache != nil {
		return errors.Join(s.bucket.Close(), s.cache.close())
	}
	return s.bucket.Close()
}

// RunFolder is where a run's objects go, so that they can be removed with it.
func RunFolder(run uuid.UUID) string { return path.Join("runs", run.String()) }

// Key is the key that Put gives data.
func Key(folder string, data []byte) string {
	sum := sha256.Sum256(data)
	return path.Join(folder, hex.EncodeToString(sum[:]))
}

// Put stores data in folder and returns its key. The object is durable by then, so a committed row never refers to
// one that was lost in a power cut.
func (s *Store) Put(ctx context.Context, folder string, data []byte) (string, error) {
	key := Key(folder, data)
	if err := s.write(ctx, key, data); err != nil {
		return "", fmt.Errorf("cannot write to the artifact store: %w", err)
	}
	return key, nil
}

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	if !fs.ValidPath(key) {
		return fmt.Errorf("%s is outside the store", key)
	}
	if s.cache != nil {
		return s.upload(ctx, key, bytes.NewReader(data), false)
	}
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	var file *os.File
	writer, err := s.bucket.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error {
			as(&file)
			return nil
		},
	})
	if err != nil {
		return err
	}
	_, err = writer.Write(data)
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		abandon()
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if err := local.Sync(filepath.Join(s.dir, dir)); err != nil {
			return err
		}
	}
	return nil
}

// Get's errors are one of these.
var (
	// ErrMissing is an object that the store does not have.
	ErrMissing = errors.New("an artifact is missing (do all services share SLUICE_ARTIFACTS_URL?)")
	// ErrUnavailable is a store that cannot be read just now.
	ErrUnavailable = errors.New("cannot read the artifact store")
)

// Get returns the object with that key.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := s.read(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %w", ErrMissing, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return data, nil
}

// Pack turns a run's JSON document into a value, storing it if it is large.
func (s *Store) Pack(ctx context.Context, run uuid.UUID, document []byte) (record.Value, error) {
	if len(document) <= record.MaxInline {
		return record.Value{JSON: document}, nil
	}
	key, err := s.Put(ctx, RunFolder(run), document)
	return record.Value{Ref: key}, err
}

// Unpack returns a value's JSON document.
func (s *Store) Unpack(ctx context.Context, v record.Value) ([]byte, error) {
	switch {
	case v.Ref != "":
		return s.Get(ctx, v.Ref)
	case len(v.JSON) == 0:
		return []byte("null"), nil
	default:
		return v.JSON, nil
	}
}
