package artifact

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"regexp"

	"golang.org/x/sync/errgroup"
)

// anyFolder is the placeholder for a process's local cache folder. With a bucket, each process has a run's files
// at a different path. So a stored output has the object's s3:// URL in place of a file:// URL, and anyFolder at
// the start of a plain path.
const anyFolder = "/sluice-artifacts/"

// addresses rewrites the paths and URLs of runs' files in JSON documents, between their local and portable forms.
type addresses struct {
	bucket, dir  string
	own, general *regexp.Regexp
}

func newAddresses(bucket, dir string) *addresses {
	return &addresses{
		bucket: bucket, dir: dir + "/",
		// Match on the folder's base name alone, since the path above it depends on whether a program resolves symlinks.
		own:     regexp.MustCompile(`"(file://)?/(?:[^"\s]*/)?` + filepath.Base(dir) + `/runs/`),
		general: regexp.MustCompile(`"(` + regexp.QuoteMeta(bucket) + `|` + anyFolder + `)(runs/[0-9a-f-]{36}/(?:[^"\\]|\\.)+)"`),
	}
}

// Generalize rewrites the paths of runs' files in a JSON document into a form that any machine can use.
func (s *Store) Generalize(document []byte) []byte {
	a := s.addresses
	if a == nil || !bytes.Contains(document, []byte(cachePrefix)) {
		return document
	}
	return a.own.ReplaceAllFunc(document, func(start []byte) []byte {
		if bytes.HasPrefix(start, []byte(`"file://`)) {
			return []byte(`"` + a.bucket + "runs/")
		}
		return []byte(`"` + anyFolder + "runs/")
	})
}

// Localize undoes Generalize for this process. It also lists the keys to give FetchAll, so that the paths exist.
func (s *Store) Localize(document []byte) (local []byte, keys []string) {
	a := s.addresses
	if a == nil || !bytes.Contains(document, []byte("/runs/")) {
		return document, nil
	}
	local = a.general.ReplaceAllFunc(document, func(quoted []byte) []byte {
		parts := a.general.FindSubmatch(quoted)
		var key string
		err := json.Unmarshal([]byte(`"`+string(parts[2])+`"`), &key)
		address := a.dir + key
		if err == nil && string(parts[1]) == a.bucket {
			key, err = url.PathUnescape(key)
			address = (&url.URL{Scheme: "file", Path: a.dir + key}).String()
		}
		if err != nil || !fs.ValidPath(key) {
			return quoted
		}
		keys = append(keys, key)
		quoted, _ = json.Marshal(address)
		return quoted
	})
	return local, keys
}

// FetchAll downloads the files with those keys. It skips a missing one, which fails the task only if the task
// reads it.
func (s *Store) FetchAll(ctx context.Context, keys []string) error {
	var group errgroup.Group
	group.SetLimit(maxTransfers)
	for _, key := range keys {
		group.Go(func() error {
			if _, err := s.Fetch(ctx, key); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("fetch %s from the artifact store: %w", key, err)
			}
			return nil
		})
	}
	return group.Wait()
}
