package artifact_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"gocloud.dev/blob/memblob"
	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

// machines returns stores that share only a bucket: one in memory, or that of SLUICE_TEST_S3, which `make test-cluster` sets.
func machines(t *testing.T, n int) (all []*artifact.Store) {
	t.Setenv("TMPDIR", t.TempDir())
	bucket := memblob.OpenBucket(nil)
	prefix := uuid.NewString()
	for range n {
		if location := os.Getenv("SLUICE_TEST_S3"); location != "" {
			all = append(all, open(t, strings.Replace(location, "?", "/"+prefix+"?", 1)))
			continue
		}
		store, err := artifact.OverBucket(bucket, "s3://bucket/prefix/")
		check(t, err)
		all = append(all, store)
	}
	return all
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
}

func TestTasksOnAnyMachineSeeOneWorkingFolder(t *testing.T) {
	stores := machines(t, 3)
	original := texts{"a.csv": "aa", "sql/b.sql": "bb"}
	bundle := putBundle(t, stores[0], original)
	names := rapid.SampledFrom([]string{"a.csv", "sql/b.sql", "sql/100% é", "out/deep/c"})
	rapid.Check(t, func(r *rapid.T) {
		run := uuid.New()
		want := maps.Clone(original)
		for range rapid.IntRange(1, 5).Draw(r, "tasks") {
			store := stores[rapid.IntRange(0, 2).Draw(r, "machine")]
			dir := openAndRelease(t, store, run, bundle)
			if diff := cmp.Diff(want, textsIn(t, dir)); diff != "" {
				r.Fatal(diff)
			}
			switch name := names.Draw(r, "name"); rapid.SampledFrom([]string{"write", "remove", "end"}).Draw(r, "action") {
			case "write":
				want[name] = rapid.SampledFrom([]string{"", "aa", "zz"}).Draw(r, "text")
				write(t, dir, name, want[name])
			case "remove":
				delete(want, name)
				_ = os.Remove(filepath.Join(dir, name))
			default:
				check(t, stores[0].TidyFolder(run))
				both := maps.Clone(original)
				maps.Copy(both, want)
				want = both
			}
			check(t, store.KeepWork(t.Context(), run))
		}
		for _, store := range stores {
			if diff := cmp.Diff(want, textsIn(t, openAndRelease(t, store, run, bundle))); diff != "" {
				r.Fatal(diff)
			}
		}
	})
}

func TestModesLinksEmptyFoldersAndNewBundlesReachOtherMachines(t *testing.T) {
	stores := machines(t, 2)
	run := uuid.New()
	bundle := putBundle(t, stores[0], texts{"old": "1", "both": "1", "edited": "1", "was-file": "1"})
	dir := openAndRelease(t, stores[0], run, bundle)
	write(t, dir, "edited", "2")
	check(t, errors.Join(os.Chmod(dir+"/edited", 0o755), os.Mkdir(dir+"/empty", 0o777), os.Symlink("edited", dir+"/link"), os.Remove(dir+"/was-file")))
	write(t, dir, "was-file/inner", "3")
	check(t, stores[0].KeepWork(t.Context(), run))
	openAndRelease(t, stores[1], run, bundle)
	dir = openAndRelease(t, stores[1], run, putBundle(t, stores[0], texts{"both": "new", "edited": "new", "was-file": "new"}))
	wantTexts(t, dir, texts{"both": "new", "edited": "2", "link": "2", "was-file/inner": "3"})
	info, err := os.Stat(dir + "/edited")
	check(t, err)
	if _, err := os.ReadDir(dir + "/empty"); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the folder gives %v, and the script has the mode %v", err, info.Mode())
	}
}

func TestMachinesThatWriteAtOnceLoseNothingUnnoticed(t *testing.T) {
	stores := machines(t, 6)
	run := uuid.New()
	want := texts{}
	bundle := putBundle(t, stores[0], texts{"log": ""})
	var refusals []error
	for i, store := range stores {
		want[fmt.Sprint(i)] = "own"
		write(t, openAndRelease(t, store, run, bundle), fmt.Sprint(i), "own")
	}
	var all sync.WaitGroup
	for _, store := range stores {
		all.Go(func() { check(t, store.KeepWork(t.Context(), run)) })
	}
	all.Wait()
	for i, store := range stores[:2] {
		write(t, openAndRelease(t, store, run, bundle), "log", fmt.Sprint("line ", i))
	}
	for _, store := range stores[:2] {
		refusals = append(refusals, store.KeepWork(t.Context(), run))
	}
	if refusals[0] != nil || !strings.Contains(fmt.Sprint(refusals[1]), "wrote log at the same time") {
		t.Errorf("two writers of one file get %v", refusals)
	}
	want["log"] = "line 0"
	for _, store := range stores {
		wantTexts(t, openAndRelease(t, store, run, bundle), want)
	}
}

func TestAnOutputNamesAFileOnAnyMachine(t *testing.T) {
	stores := machines(t, 2)
	run := uuid.New()
	dir, err := stores[0].NewFolder(t.Context(), run)
	check(t, err)
	const name = `100% "é" & co.csv`
	write(t, dir, name, "rows")
	check(t, stores[0].Keep(t.Context(), dir))
	path := filepath.Join(dir, name)
	output, _ := json.Marshal([]string{(&url.URL{Scheme: "file", Path: path}).String(), path, "/srv/runs/x"})
	stored := stores[0].Generalize(output)
	if !strings.HasPrefix(string(stored), `["s3://`) || strings.Contains(string(stored), os.TempDir()) {
		t.Fatalf("stored as %s", stored)
	}
	attempt, end := context.WithCancel(t.Context())
	local, keys := stores[1].Localize(stored)
	check(t, stores[1].FetchAll(attempt, keys))
	var got []string
	check(t, json.Unmarshal(local, &got))
	address, _ := url.Parse(got[0])
	stores[1].Expire(artifact.RunFolder(run)) // it is in use
	if text, _ := os.ReadFile(got[1]); string(text) != "rows" || address.Path != got[1] || got[1] == path || got[2] != "/srv/runs/x" {
		t.Fatalf("%q has %q", got, text)
	}
	for end(); !stores[1].Expire(artifact.RunFolder(run)); {
		runtime.Gosched()
	}
	if _, err := os.Stat(got[1]); err == nil {
		t.Error("the copy outlives its use")
	}
}

func TestStagedFilesAndTheirRemoval(t *testing.T) {
	location := t.TempDir()
	for _, stores := range [][]*artifact.Store{machines(t, 2), {open(t, location), open(t, location)}} {
		run := uuid.Must(uuid.NewV7())
		var stagings []artifact.Staging
		for i, store := range stores {
			s := store.Staging(t.Context(), run, "copy")
			own := fmt.Sprint(s.Dir, "/data/", i)
			write(t, "/", own, fmt.Sprint(i))
			check(t, errors.Join(s.Keep(own), s.KeepAs(own, s.Dir+"/data/sums")))
			stagings = append(stagings, s)
		}
		s := stagings[1]
		names, err := s.Names(s.Dir + "/data")
		check(t, errors.Join(err, s.Fetch(s.Dir+"/data/sums")))
		if text, _ := os.ReadFile(s.Dir + "/data/sums"); string(text) != "0" || !slices.Equal(names, []string{"0", "1", "sums"}) {
			t.Errorf("%q are staged, and the sums are %q", names, text)
		}
		before, _ := stores[0].RunsBefore(t.Context(), run)
		if after, err := stores[0].RunsBefore(t.Context(), uuid.Max); len(before) != 0 || !slices.Equal(after, []uuid.UUID{run}) {
			t.Errorf("listed %v and %v: %v", before, after, err)
		}
		check(t, stores[0].RemoveRun(t.Context(), run))
		if err := s.Fetch(s.Dir + "/data/sums"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a removed file gives %v", err)
		}
	}
}

func TestRemovingAllButWorkLeavesWhatTasksWrote(t *testing.T) {
	store := machines(t, 1)[0]
	wrote := uuid.Must(uuid.NewV7())
	plain := uuid.Must(uuid.NewV7())
	write(t, openAndRelease(t, store, wrote, putBundle(t, store, texts{"a.csv": "aa"})), "out/report.csv", "results")
	check(t, store.KeepWork(t.Context(), wrote))
	for _, run := range []uuid.UUID{wrote, plain} {
		value, err := store.Put(t.Context(), artifact.RunFolder(run), []byte("a value"))
		check(t, err)
		kept, err := store.RemoveAllButWork(t.Context(), run)
		check(t, err)
		if _, err := store.Get(t.Context(), value); kept != (run == wrote) || err == nil {
			t.Errorf("kept is %t, and reading the value gives %v", kept, err)
		}
	}
	if report, err := store.Get(t.Context(), artifact.RunFolder(wrote)+"/work/out/report.csv"); string(report) != "results" {
		t.Errorf("the report is %q: %v", report, err)
	}
}
