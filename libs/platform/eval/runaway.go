package eval

import (
	"slices"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
)

const (
	// maxOffspring is how many runs of one workflow a trace may start in ways that can multiply.
	maxOffspring = 10_000
	// Events that reach a workflow by at most plainRoutes lines of others are a chain that is busy, and may start maxChained.
	plainRoutes, maxChained = 8, 1_000_000
	// offspringMemory and maxFamilies bound how long counts are kept, and how many.
	offspringMemory = 24 * time.Hour
	maxFamilies     = 100_000
	// relayedDepth is that of a run that an event starts at the third remove from what began it all.
	relayedDepth = 3
)

// offspring stops runs that multiply, which a limit on depth cannot: two children each make 2¹⁰⁰.
// All that one trigger leads to shares its trace. A restart only puts the stop off.
type offspring struct {
	mu       sync.Mutex
	since    time.Time
	families map[familyKey]family
}

type familyKey struct{ trace, workflow string }

type family struct {
	runs int
	// routes has their different lineages, up to one more than plainRoutes.
	routes [][]string
}

func (o *offspring) admit(run *record.Run) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.families == nil || len(o.families) > maxFamilies || run.CreatedAt.Sub(o.since) > offspringMemory {
		o.families = map[familyKey]family{}
		o.since = run.CreatedAt
	}
	key, limit := familyKey{run.Trace.ID(), run.Workflow}, maxOffspring
	f := o.families[key]
	isSame := func(route []string) bool { return slices.Equal(route, run.Cause.Lineage) }
	f.runs++
	if len(f.routes) <= plainRoutes && !slices.ContainsFunc(f.routes, isSame) {
		f.routes = append(f.routes, run.Cause.Lineage)
	}
	o.families[key] = f
	if run.Kind == record.ByEvent && len(f.routes) <= plainRoutes {
		limit = maxChained
	}
	if f.runs > limit {
		return launch.Refuse("one trigger has led to %d runs of %s, through runs that start one another, which looks like a loop", limit, run.Workflow)
	}
	return nil
}
