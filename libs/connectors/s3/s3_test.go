package s3_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/s3"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/testing/locationtest"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
)

func TestOnARealServer(t *testing.T) {
	bucket := s3test.Start(t)
	resolver := location.Resolver{Drivers: []location.Driver{s3.Driver}}
	defer resolver.Close()
	fileAt := func(t *testing.T, url string) location.File {
		file, err := resolver.File(t.Context(), location.Address{Path: url})
		if err != nil {
			t.Fatal(err)
		}
		return file
	}

	t.Run("contract", func(t *testing.T) {
		address := func(path string) location.Address {
			return location.Address{Path: bucket.URL((&url.URL{Path: path}).EscapedPath())}
		}
		locationtest.Run(t, locationtest.Place{Driver: s3.Driver, Address: address})
	})

	t.Run("a missing bucket is not a missing file", func(t *testing.T) {
		ctx := t.Context()
		file := fileAt(t, bucket.MisspeltURL("a.csv"))
		_, statErr := file.Stat(ctx)
		_, openErr := file.Open(ctx, location.CopyOptions{})
		_, findErr := file.Contents().Find(ctx, 1)
		for _, err := range []error{statErr, openErr, findErr, file.Remove(ctx), file.Replace(ctx, func(io.Writer) error { return nil })} {
			if err == nil || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), `there is no bucket "tset"`) {
				t.Errorf("got %v", err)
			}
		}
	})

	t.Run("an upload that fails or is stopped leaves no parts", func(t *testing.T) {
		file := fileAt(t, bucket.URL("large.csv"))
		for _, stopped := range []bool{false, true} {
			ctx, stop := context.WithCancel(t.Context())
			err := file.Replace(ctx, func(out io.Writer) error {
				if _, err := out.Write(make([]byte, 17<<20)); err != nil { // parts begin at 16 MiB
					return err
				}
				if n := bucket.UnfinishedUploads("large.csv"); n != 1 {
					t.Errorf("%d uploads are under way", n)
				}
				if stopped {
					stop()
					return nil
				}
				return errors.New("the query failed")
			})
			stop()
			if n := bucket.UnfinishedUploads("large.csv"); err == nil || n != 0 {
				t.Errorf("stopped %t: got %v, and %d uploads are left", stopped, err, n)
			}
		}
		if _, err := file.Stat(t.Context()); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the object: %v", err)
		}
	})

	t.Run("a pattern at the top of the bucket", func(t *testing.T) {
		bucket.Put(map[string]string{"top.csv": "a", "*.txt": "a", "b.txt": "a", "marked/": "", "marked/c.csv": "a"})
		for key, want := range map[string]string{"*.csv": "/top.csv", "%2A.tx*": "/*.txt", "marked/*": "/marked/c.csv"} {
			pattern, err := resolver.Pattern(t.Context(), location.Address{Path: bucket.URL(key)})
			if err != nil {
				t.Fatal(err)
			}
			if matches, err := pattern.Find(t.Context(), 1); err != nil || len(matches) != 1 || matches[0].Path != want {
				t.Errorf("%s gives %v, %v", key, matches, err)
			}
		}
	})
}
