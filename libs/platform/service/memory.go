package service

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// minGrowth is the least percentage of what is live that the heap may grow by between collections.
	minGrowth = 40
	maxGrowth = 400
	// A small heap may grow by more: by what it allocates in restTime, within these bounds, up to smallHeap in all.
	minHeadroom, maxHeadroom = 6 << 20, 32 << 20
	smallHeap                = 44 << 20
	restTime                 = 8 * time.Second
	// quietTime without a collection tells that a burst is over.
	quietTime = restTime + 2*time.Second
)

// PaceCollector sets, after each collection and until ctx ends, how much the heap may grow by before the
// next. Go's default doubles it, which is too often for a small heap under load and too much for
// thousands of runs that only wait. GOGC overrides it.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	percent := 100
	allocated := uint64(0)
	since := time.Now()
	busy := true
	for awaitCollection(ctx, busy) {
		metrics.Read(samples)
		live := samples[0].Value.Uint64()
		rate := float64(samples[1].Value.Uint64()-allocated) / time.Since(since).Seconds()
		allocated = samples[1].Value.Uint64()
		since = time.Now()
		busy = rate*restTime.Seconds() > minHeadroom
		// Setting it stops the world, so it moves in steps.
		if next := growth(live, rate) / 20 * 20; next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
	}
}

// growth is the percentage for a heap of live bytes, which allocates rate bytes a second.
func growth(live uint64, rate float64) int {
	headroom := min(max(rate*restTime.Seconds(), minHeadroom), maxHeadroom, smallHeap-float64(live))
	return min(max(int(100*headroom/float64(live+1)), minGrowth), maxGrowth)
}

// awaitCollection returns false if ctx ends first. When a busy process has gone quiet, it collects, and gives memory back.
func awaitCollection(ctx context.Context, busy bool) bool {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(c chan struct{}) { close(c) }, collected)
	if busy {
		defer time.AfterFunc(quietTime, debug.FreeOSMemory).Stop()
	}
	select {
	case <-collected:
		return true
	case <-ctx.Done():
		return false
	}
}
