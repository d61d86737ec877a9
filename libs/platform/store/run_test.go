package store_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A list reads tasks in its own way, so it checks the shared reads, on both sides of their limit.
func TestRunsThatAreReadTogetherAreEachWhole(t *testing.T) {
	s := migrated(t)
	ctx := t.Context()
	batch := store.Batch{Fences: must(s.Leases.Acquire(ctx, store.Lease{Owner: "a"}, nil, 1))}
	for _, items := range []int{0, 1, 126, 127, 128, 129, 300} {
		run := newRun(batch.Fences[0].Shard)
		if items%2 == 0 {
			run.State = record.Success
		}
		batch.Runs = append(batch.Runs, run)
		for item := record.Whole; item < items; item++ {
			output := record.Value{JSON: []byte(`"` + strings.Repeat("x", 300) + `"`)}
			batch.Tasks = append(batch.Tasks, record.Task{TaskID: record.TaskID{Run: run.ID, Task: "each", Item: item}, State: record.Success, Output: output})
		}
	}
	must(s.Scheduling.Commit(ctx, &batch))
	var readers sync.WaitGroup
	for detail := store.NoTasks; detail <= store.Rows; detail++ {
		listed := must(s.Runs.List(ctx, store.RunFilter{Limit: 10}, detail))
		for _, want := range append(listed, listed...) {
			readers.Go(func() {
				if diff := cmp.Diff(&want, must(s.Runs.Run(ctx, want.ID, detail)), cmpopts.EquateEmpty()); diff != "" {
					t.Errorf("at detail %d: %s", detail, diff)
				}
				if ended := must(s.Runs.EndedRun(ctx, want.ID, detail)); (ended != nil) != want.State.Ended() || ended != nil && len(ended.Tasks) != len(want.Tasks) {
					t.Errorf("a run that is %s gives %v", want.State, ended)
				}
			})
		}
	}
	readers.Wait()
}
