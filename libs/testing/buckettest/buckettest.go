// Package buckettest serves a bucket from memory, with as much of S3's protocol as small files need.
package buckettest

import (
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Bucket lasts as long as its test.
type Bucket struct {
	endpoint string

	mu      sync.Mutex
	objects map[string]string
}

// Start serves those objects, by their keys. It sets a login in the environment, so its test cannot be parallel.
func Start(t *testing.T, objects map[string]string) *Bucket {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	b := &Bucket{objects: objects}
	server := httptest.NewServer(http.HandlerFunc(b.serve))
	t.Cleanup(server.Close)
	b.endpoint = server.URL
	return b
}

// URL names an object or a folder.
func (b *Bucket) URL(key string) string {
	return "s3://test/" + key + "?region=eu-west-1&use_path_style=true&endpoint=" + b.endpoint
}

// Objects returns what it holds now.
func (b *Bucket) Objects() map[string]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.objects)
}

func (b *Bucket) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/test/")
	switch content, found := b.objects[key]; {
	case r.URL.Query().Has("list-type"):
		b.list(w, r.URL.Query().Get("prefix"))
	case r.Method == http.MethodPut:
		b.objects[key] = string(body)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	case found:
		http.ServeContent(w, r, key, time.Now(), strings.NewReader(content))
	default:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	}
}

// list takes it that the delimiter is a slash, and leaves out the folders.
func (b *Bucket) list(w io.Writer, prefix string) {
	type object struct {
		Key          string
		Size         int
		LastModified time.Time
	}
	var result struct {
		XMLName  xml.Name `xml:"ListBucketResult"`
		Contents []object
	}
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		if name, inside := strings.CutPrefix(key, prefix); inside && !strings.Contains(name, "/") {
			result.Contents = append(result.Contents, object{key, len(b.objects[key]), time.Now().UTC()})
		}
	}
	_ = xml.NewEncoder(w).Encode(result)
}
