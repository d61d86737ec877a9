package artifact_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

func machineOn(t *testing.T, bucket *blob.Bucket) *artifact.Store {
	t.Setenv("TMPDIR", t.TempDir())
	store, err := artifact.OverBucket(bucket, "s3://bucket/prefix/")
	check(t, err)
	return store
}

func TestOfMachinesThatWriteOneFileTheWinnersBytesStay(t *testing.T) {
	stores := machines(t, 5)
	reader, writers := stores[0], stores[1:]
	bundle := putBundle(t, reader, texts{"report": ""})
	for range 30 {
		run := uuid.New()
		for i, store := range writers {
			write(t, openAndRelease(t, store, run, bundle), "report", strings.Repeat(fmt.Sprint(i), 100_000))
		}
		winners := make(chan int, len(writers))
		var all sync.WaitGroup
		for i, store := range writers {
			all.Go(func() {
				if store.KeepWork(t.Context(), run) == nil {
					winners <- i
				}
			})
		}
		all.Wait()
		if len(winners) != 1 {
			t.Fatalf("%d writers succeeded", len(winners))
		}
		want := strings.Repeat(fmt.Sprint(<-winners), 100_000)
		named, err := reader.Get(t.Context(), artifact.RunFolder(run)+"/work/report")
		check(t, err)
		if got := textsIn(t, openAndRelease(t, reader, run, bundle))["report"]; got != want || string(named) != want {
			t.Fatalf("writer %.1s won, but a task reads the bytes of %.1s, and the bucket shows those of %.1s", want, got, named)
		}
	}
}

func TestADamagedOrLostObjectIsNotRead(t *testing.T) {
	bucket := memblob.OpenBucket(nil)
	run := uuid.New()
	writer := machineOn(t, bucket)
	bundle := putBundle(t, writer, texts{"a": ""})
	write(t, openAndRelease(t, writer, run, bundle), "report", "right")
	check(t, writer.KeepWork(t.Context(), run))
	key := fmt.Sprintf("%s/contents/%x", artifact.RunFolder(run), sha256.Sum256([]byte("right")))
	wantRefusal := func(cause string) {
		t.Helper()
		_, _, err := machineOn(t, bucket).OpenFolder(t.Context(), run, bundle)
		if !strings.Contains(fmt.Sprint(err), "report: ") || !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
	check(t, bucket.WriteAll(t.Context(), key, []byte("wrong"), nil))
	wantRefusal("damaged")
	check(t, bucket.Delete(t.Context(), key))
	wantRefusal("lost")
}

func TestAFolderThatWasStoredByNameOpens(t *testing.T) {
	bucket := memblob.OpenBucket(nil)
	run := uuid.New()
	journal := fmt.Sprintf(`{"changes":[{"name":"report","mode":420,"content":"%x"}]}`, sha256.Sum256([]byte("right")))
	check(t, bucket.WriteAll(t.Context(), artifact.RunFolder(run)+"/changes/000000000", []byte(journal), nil))
	check(t, bucket.WriteAll(t.Context(), artifact.RunFolder(run)+"/work/report", []byte("right"), nil))
	store := machineOn(t, bucket)
	bundle := putBundle(t, store, texts{"a": "1"})
	write(t, openAndRelease(t, store, run, bundle), "more", "2")
	check(t, store.KeepWork(t.Context(), run))
	wantTexts(t, openAndRelease(t, machineOn(t, bucket), run, bundle), texts{"a": "1", "more": "2", "report": "right"})
}
