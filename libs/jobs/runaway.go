package jobs

import (
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/launch"
	"github.com/sluice-workflows/sluice/libs/record"
)

const (
	// maxOffspring is how many runs of one workflow a trace may start in ways that can multiply.
	maxOffspring = 10_000
	// offspringMemory and maxFamilies bound how long counts are kept, and how many.
	offspringMemory = 24 * time.Hour
	maxFamilies     = 100_000
	// relayedDepth is that of a run that an event starts at the third remove from what began it all.
	relayedDepth = 3
)

// offspring stops runs that multiply, which a limit on depth cannot: two children each make 2¹⁰⁰.
// All that one trigger leads to shares its trace. A restart only puts the stop off.
type offspring struct {
	mu     sync.Mutex
	since  time.Time
	counts map[family]int
}

type family struct{ trace, workflow string }

func (o *offspring) admit(run *record.Run) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts == nil || len(o.counts) > maxFamilies || run.CreatedAt.Sub(o.since) > offspringMemory {
		o.counts, o.since = map[family]int{}, run.CreatedAt
	}
	key := family{run.Trace.ID(), run.Workflow}
	if o.counts[key]++; o.counts[key] > maxOffspring {
		return launch.Refuse("one trigger has led to %d runs of %s, through runs that start one another, which looks like a loop", maxOffspring, run.Workflow)
	}
	return nil
}
