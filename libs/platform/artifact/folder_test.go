package artifact_test

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

type texts = map[string]string

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func putBundle(t *testing.T, store *artifact.Store, files texts) (key string) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range files {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o644)
		if filepath.Ext(name) == ".sh" {
			header.SetMode(0o755)
		}
		file, err := archive.CreateHeader(header)
		check(t, err)
		_, _ = file.Write([]byte(text))
	}
	check(t, archive.Close())
	key, err := store.Put(t.Context(), "bundles", packed.Bytes())
	check(t, err)
	return key
}

// openAndRelease opens a run's folder and lets go of it.
func openAndRelease(t *testing.T, store *artifact.Store, run uuid.UUID, bundle string) (dir string) {
	t.Helper()
	dir, release, err := store.OpenFolder(t.Context(), run, bundle)
	check(t, err)
	release()
	return dir
}

func textsIn(t *testing.T, dir string) texts {
	found := texts{}
	if _, err := os.Stat(dir); err != nil {
		return found
	}
	for _, name := range filesIn(t, dir) {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(text)
	}
	return found
}

func wantTexts(t *testing.T, dir string, want texts) {
	t.Helper()
	if diff := cmp.Diff(want, textsIn(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestTidyingKeepsJustWhatTasksWrote(t *testing.T) {
	store := open(t, t.TempDir())
	original := texts{"a.csv": "aa", "sql/b.sql": "bb", "sql/deep/c.sh": "cc", "empty": ""}
	bundle := putBundle(t, store, original)
	names := rapid.SampledFrom(append(slices.Sorted(maps.Keys(original)), "out.csv", "sql/out.csv"))
	rapid.Check(t, func(r *rapid.T) {
		run := uuid.New()
		outputs := texts{}
		all := maps.Clone(original)
		dir := openAndRelease(t, store, run, bundle)
		for name, text := range rapid.MapOf(names, rapid.SampledFrom([]string{"", "aa", "bb", "longer"})).Draw(r, "written") {
			check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
			if was, had := original[name]; !had || was != text {
				outputs[name] = text
				all[name] = text
			}
		}
		check(t, store.TidyFolder(run))
		if diff := cmp.Diff(outputs, textsIn(t, dir)); diff != "" {
			r.Fatalf("after tidying: %s", diff)
		}
		if diff := cmp.Diff(all, textsIn(t, openAndRelease(t, store, run, bundle))); diff != "" {
			r.Fatalf("in a rerun: %s", diff)
		}
	})
}

func TestExecutorsThatRaceFillTheFolderOnce(t *testing.T) {
	location := t.TempDir()
	run := uuid.New()
	bundle := putBundle(t, open(t, location), texts{"log": "0", "run.sh": "true"})
	var executors sync.WaitGroup
	for range 8 {
		store := open(t, location)
		executors.Go(func() {
			log, err := os.OpenFile(filepath.Join(openAndRelease(t, store, run, bundle), "log"), os.O_APPEND|os.O_WRONLY, 0)
			check(t, err)
			defer log.Close()
			_, _ = log.WriteString("x")
		})
	}
	executors.Wait()
	dir := openAndRelease(t, open(t, location), run, bundle)
	wantTexts(t, dir, texts{"log": "0xxxxxxxx", "run.sh": "true"})
	if info, err := os.Stat(filepath.Join(dir, "run.sh")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script cannot be run: %v, %v", info, err)
	}
}

func TestAFolderInUseIsNotTidied(t *testing.T) {
	store := open(t, t.TempDir())
	run := uuid.New()
	dir, release, err := store.OpenFolder(t.Context(), run, putBundle(t, store, texts{"a": "a"}))
	check(t, err)
	check(t, store.TidyFolder(run))
	wantTexts(t, dir, texts{"a": "a"})
	release()
	check(t, store.TidyFolder(run))
	wantTexts(t, dir, texts{})
}

func TestTidyingARunWithNoFolderWritesNothing(t *testing.T) {
	location := t.TempDir()
	check(t, open(t, location).TidyFolder(uuid.New()))
	wantTexts(t, location, texts{})
}

func TestANewerBundleReplacesOnlyTheOlderOnesFiles(t *testing.T) {
	store := open(t, t.TempDir())
	run := uuid.New()
	dir := openAndRelease(t, store, run, putBundle(t, store, texts{"script": "old", "gone": "old"}))
	check(t, os.WriteFile(filepath.Join(dir, "output"), []byte("kept"), 0o600))
	wantTexts(t, openAndRelease(t, store, run, putBundle(t, store, texts{"script": "new"})), texts{"script": "new", "output": "kept"})
}

func TestAFolderThatWasRemovedIsFilledAgain(t *testing.T) {
	store := open(t, t.TempDir())
	run := uuid.New()
	bundle := putBundle(t, store, texts{"a": "a"})
	check(t, os.RemoveAll(openAndRelease(t, store, run, bundle)))
	wantTexts(t, openAndRelease(t, store, run, bundle), texts{"a": "a"})
}

func TestALinkOutOfTheFolderIsNotFollowed(t *testing.T) {
	store := open(t, t.TempDir())
	run := uuid.New()
	outside := t.TempDir()
	bundle := putBundle(t, store, texts{"data/a": "a", "data/b": "b"})
	data := filepath.Join(openAndRelease(t, store, run, bundle), "data")
	check(t, os.WriteFile(filepath.Join(outside, "a"), []byte("a"), 0o600))
	check(t, os.RemoveAll(data))
	check(t, os.Symlink(outside, data))
	check(t, store.TidyFolder(run))
	openAndRelease(t, store, run, bundle)
	wantTexts(t, outside, texts{"a": "a"})
}
