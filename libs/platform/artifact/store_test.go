package artifact_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

func open(t *testing.T, location string) *artifact.Store {
	t.Helper()
	store, err := artifact.Open(location)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestWhatOneServicePutsAnotherGets(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not yet", "100%")
	writer := open(t, dir)
	reader := open(t, (&url.URL{Scheme: "file", Path: dir}).String())
	contents := map[string]string{}
	rapid.Check(t, func(r *rapid.T) {
		data := rapid.SliceOf(rapid.Byte()).Draw(r, "data")
		key, err := writer.Put(t.Context(), "bundles", data)
		if err != nil {
			r.Fatal(err)
		}
		if earlier, taken := contents[key]; taken && earlier != string(data) {
			r.Fatalf("%s names two contents", key)
		}
		contents[key] = string(data)
		if got, err := reader.Get(t.Context(), key); err != nil || !bytes.Equal(got, data) {
			r.Fatalf("got %q, %v", got, err)
		}
	})
	if files := filesIn(t, dir); len(files) != len(contents) {
		t.Errorf("%d objects made %d files", len(contents), len(files))
	}
}

func TestARelativeFolderStaysWhereItWasOpened(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	store := open(t, "artifacts")
	t.Chdir(t.TempDir())
	if key, err := store.Put(t.Context(), "a", []byte("x")); err != nil || len(filesIn(t, dir)) != 1 {
		t.Errorf("got %q, %v", key, err)
	}
}

func TestWritersOfOneObjectNeverShowHalfOfIt(t *testing.T) {
	dir := t.TempDir()
	store := open(t, dir)
	data := bytes.Repeat([]byte("0123456789"), 100_000)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			key, err := store.Put(t.Context(), "a/b", data)
			got, getErr := store.Get(t.Context(), key)
			if err := errors.Join(err, getErr); err != nil || !bytes.Equal(got, data) {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		})
	}
	writers.Wait()
	if files := filesIn(t, dir); len(files) != 1 {
		t.Errorf("the store holds %q", files)
	}
}

func TestACancelledPutLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := open(t, dir).Put(ctx, "a", []byte("x")); !errors.Is(err, context.Canceled) || len(filesIn(t, dir)) > 0 {
		t.Errorf("got %v, and the store holds %q", err, filesIn(t, dir))
	}
}

func TestOnlyLargeValuesAreStored(t *testing.T) {
	store := open(t, t.TempDir())
	run := uuid.New()
	for size, stored := range map[int]bool{1: false, record.MaxInline: false, record.MaxInline + 1: true} {
		document := bytes.Repeat([]byte("1"), size)
		value, err := store.Pack(t.Context(), run, document)
		if err != nil || strings.HasPrefix(value.Ref, artifact.RunFolder(run)+"/") != stored || (value.JSON == nil) != stored {
			t.Errorf("%d bytes: got key %q, %d bytes inline, %v", size, value.Ref, len(value.JSON), err)
		}
		if got, err := store.Unpack(t.Context(), value); err != nil || !bytes.Equal(got, document) {
			t.Errorf("%d bytes: got %d back, %v", size, len(got), err)
		}
	}
	if got, err := store.Unpack(t.Context(), record.Value{}); err != nil || string(got) != "null" {
		t.Errorf("no value gives %q, %v", got, err)
	}
}

func TestKeysStayInsideTheStore(t *testing.T) {
	parent := t.TempDir()
	if err := os.WriteFile(filepath.Join(parent, "outside"), []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	store := open(t, filepath.Join(parent, "store"))
	for _, key := range []string{"../outside", "a/../../outside", filepath.Join(parent, "outside")} {
		if got, err := store.Get(t.Context(), key); !strings.Contains(fmt.Sprint(err), "SLUICE_ARTIFACTS_URL") {
			t.Errorf("Get(%q) = %q, %v", key, got, err)
		}
		if got, err := store.Put(t.Context(), key, nil); !strings.Contains(fmt.Sprint(err), "outside the store") {
			t.Errorf("Put in %q = %q, %v", key, got, err)
		}
	}
}

func TestBadLocationsAreExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("plain", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for location, want := range map[string]string{
		"":                         "set SLUICE_ARTIFACTS_URL",
		"gs://bucket":              "gs:// is not supported",
		"s3://key:secret@bucket":   "with the login in AWS_ACCESS_KEY_ID",
		"file://srv" + t.TempDir(): "takes an absolute path",
		"file:artifacts":           "takes an absolute path",
		"plain":                    "not a directory",
	} {
		if _, err := artifact.Open(location); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v; want %q", location, err, want)
		}
	}
}
