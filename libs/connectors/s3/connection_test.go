package s3_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/s3"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/locationtest"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, uri string) connection.Connection {
	c, err := connection.Parse("lake", uri)
	check(t, err)
	return c
}

func fileOn(t *testing.T, c connection.Connection, path string) location.File {
	place, err := s3.Driver.Open(t.Context(), location.Site{Connection: &c})
	check(t, err)
	return location.File{Location: place, Path: path}
}

func TestByConnection(t *testing.T) {
	bucket := s3test.Start(t)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not the connection's")
	withBucket := parse(t, bucket.URI())
	airflows := connection.Connection{ID: "lake", Type: "aws", Extra: map[string]string{
		"aws_access_key_id": withBucket.Login, "aws_secret_access_key": withBucket.Password,
		"endpoint_url": withBucket.Extra["endpoint"], "region_name": "us-east-1",
	}}
	for folder, c := range map[string]connection.Connection{"own/": withBucket, withBucket.Host + "/any/": airflows} {
		t.Run("contract of "+c.Type, func(t *testing.T) {
			address := func(path string) location.Address { return location.Address{Connection: c.ID, Path: folder + path} }
			locationtest.Run(t, locationtest.Place{Driver: s3.Driver, Address: address, Connection: c})
		})
	}

	t.Run("a test says what is wrong", func(t *testing.T) {
		changed := func(old, new string) connection.Connection {
			return parse(t, strings.Replace(bucket.URI(), old, new, 1))
		}
		for want, c := range map[string]connection.Connection{
			"listed the bucket test":      withBucket,
			"found 1 bucket":              airflows,
			"the server refused the keys": changed(withBucket.Password, "wrong-password"),
			"InvalidTokenId":              changed("?", "?aws_session_token=stale&"),
			`there is no bucket "tset"`:   changed("@test", "@tset"),
			"give both":                   changed(":"+withBucket.Password, ""),
			"the bucket's name alone":     changed("@test", "@test/in"),
			`did you mean "endpoint"`:     changed("?", "?endpiont=x&"),
		} {
			if got := fmt.Sprint(s3.Driver.Test(t.Context(), c)); !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})

	t.Run("a misspelt bucket is not a missing file", func(t *testing.T) {
		_, err := fileOn(t, airflows, "tset/a.csv").Open(t.Context(), location.CopyOptions{})
		if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), `there is no bucket "tset"`) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a listing goes past its first page, and an object in parts has a version", func(t *testing.T) {
		var writers sync.WaitGroup
		for writer := range 4 {
			objects := map[string]string{}
			for i := range 250 {
				objects[fmt.Sprintf("many/%d-%03d.csv", writer, i)] = ""
			}
			writers.Go(func() { bucket.Put(objects) })
		}
		writers.Wait()
		large := fileOn(t, withBucket, "many/z.csv")
		check(t, large.Replace(t.Context(), func(out io.Writer) error {
			_, err := out.Write(make([]byte, 17<<20)) // parts begin at 16 MiB
			return err
		}))
		matches, err := fileOn(t, withBucket, "many").Contents().Find(t.Context(), location.MaxFiles)
		if err != nil || len(matches) != 1001 {
			t.Fatalf("got %d files, %v", len(matches), err)
		}
		large.Version = location.VersionOf(matches[1000].Info)
		if !strings.Contains(large.Version, "-") {
			t.Fatalf("%s is not the ETag of an object in parts", large.Version)
		}
		opened, err := large.Open(t.Context(), location.CopyOptions{})
		check(t, err)
		opened.Close()
		check(t, location.MoveFile(t.Context(), large, location.File{Location: large.Location, Path: "moved.csv"}, location.Refuse))
	})

	t.Run("an object that is replaced just before a move's copy stays", func(t *testing.T) {
		bucket.Put(map[string]string{"raced/a.csv": "old"})
		c := behindProxy(t, withBucket, func(r *http.Request) {
			if r.Header.Get("X-Amz-Copy-Source") != "" {
				bucket.Put(map[string]string{"raced/a.csv": "new"})
			}
		})
		file := fileOn(t, c, "raced/a.csv")
		err := location.MoveFile(t.Context(), file, location.File{Location: file.Location, Path: "raced/done.csv"}, location.Refuse)
		names, _ := file.Location.List(t.Context(), "raced", "")
		if !errors.Is(err, location.ErrChanged) || len(names) != 1 || names[0].Name() != "a.csv" {
			t.Errorf("got %v, and the folder has %v", err, names)
		}
	})

	t.Run("a write and a move to a free name list nothing", func(t *testing.T) {
		var listings atomic.Int32
		c := behindProxy(t, withBucket, func(r *http.Request) {
			if r.URL.Query().Has("list-type") {
				listings.Add(1)
			}
		})
		file := fileOn(t, c, "counted/a.csv")
		check(t, file.Write(t.Context(), location.Refuse, func(io.Writer) error { return nil }))
		check(t, location.MoveFile(t.Context(), file, location.File{Location: file.Location, Path: "counted/b.csv"}, location.Refuse))
		if n := listings.Load(); n != 0 {
			t.Errorf("got %d listings", n)
		}
	})

	// MinIO takes no notice of the header, so this can only show that it is sent.
	t.Run("a delete names the version", func(t *testing.T) {
		bucket.Put(map[string]string{"sent/a.csv": "old"})
		var conditions []string
		c := behindProxy(t, withBucket, func(r *http.Request) {
			if r.Method == http.MethodDelete {
				conditions = append(conditions, r.Header.Get("If-Match"))
			}
		})
		file := fileOn(t, c, "sent/a.csv")
		info, err := file.Stat(t.Context())
		check(t, err)
		file.Version = location.VersionOf(info)
		check(t, file.Remove(t.Context()))
		if !slices.Equal(conditions, []string{`"` + file.Version + `"`}) {
			t.Errorf("got %q", conditions)
		}
	})
}

// behindProxy returns c with a server in between, which shows each request to before and then passes it on.
func behindProxy(t *testing.T, c connection.Connection, before func(*http.Request)) connection.Connection {
	target, err := url.Parse(c.Extra["endpoint"])
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		before(r)
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	c.Extra = map[string]string{"endpoint": server.URL}
	return c
}
