package arrival

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/s3test"
)

// wantListing checks the names that a pattern gives, and that its failure has these words or, given none, that there is none.
func wantListing(t *testing.T, pattern, names, failure string) {
	t.Helper()
	attempt := &worker.Attempt{Log: worker.NewLog(func(string) {})}
	found := list(t.Context(), attempt, &events.FileCheck{Files: events.WatchedFiles{Path: pattern}})
	var got []string
	for _, file := range found.files {
		got = append(got, file.Name())
		if !found.isWanted(file.Path) {
			t.Errorf("%s: %s would never be forgotten", pattern, file.Path)
		}
	}
	slices.Sort(got)
	if strings.Join(got, " ") != names || !strings.Contains(found.failure, failure) || failure == "" && found.failure != "" {
		t.Errorf("%s: got %q and %q, want %q and %q", pattern, got, found.failure, names, failure)
	}
}

func TestAMissingFolderIsNotAnEmptyOne(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "in"), 0o700); err != nil {
		t.Fatal(err)
	}
	wantListing(t, dir+"/in/*", "", "")
	wantListing(t, dir+"/in/a.csv", "", "")
	wantListing(t, dir+"/*/later/*", "", "")
	wantListing(t, dir+"/out/*", "", "there is no such folder")
	wantListing(t, dir+"/out/a.csv", "", "there is no such folder")
	wantListing(t, dir+"/in", "", "end the path with /")
}

func TestAPatternThatHasTheMarkOfAnUnfinishedFileTakesIt(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.csv", "a.tmp", ".ready", "~$a.csv", "a.part1.csv"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	wantListing(t, dir+"/*", "a.csv a.part1.csv", "")
	wantListing(t, dir+"/*.tmp", "a.tmp", "")
	wantListing(t, "file://"+dir+"/.ready", ".ready", "")
}

func TestAnEmptyPrefixOnS3IsEmptyButAMissingBucketIsNot(t *testing.T) {
	bucket := s3test.Start(t)
	bucket.Put(map[string]string{"in/a b.csv": "a", "in/b.csv.part": "b", "in/done/c.csv": "c", "top.csv": "d"})
	wantListing(t, bucket.URL("in/*"), "a b.csv", "")
	wantListing(t, bucket.URL("*.csv"), "top.csv", "")
	wantListing(t, bucket.URL("*/*/*.csv"), "c.csv", "")
	wantListing(t, bucket.URL("later/*"), "", "")
	wantListing(t, bucket.MisspeltURL("in/*"), "", "bucket")
}
