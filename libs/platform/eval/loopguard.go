package eval

import (
	"slices"
	"sync"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
)

const (
	// maxDescendants is how many runs of one workflow a trace may start in ways that can multiply.
	maxDescendants = 10_000
	// Events that reach a workflow by at most maxPlainRoutes paths through others are a chain that is busy, and may start maxChained.
	maxPlainRoutes, maxChained = 8, 1_000_000
	// loopMemory and maxFamilies bound how long counts are kept, and how many.
	loopMemory  = 24 * time.Hour
	maxFamilies = 100_000
	// relayedDepth is how many runs must have led to an event before the run that it starts is counted.
	relayedDepth = 3
)

// A loopGuard stops runs that multiply, which a limit on depth cannot: two children each make 2¹⁰⁰.
// All that one trigger leads to shares its trace. A restart resets the counts, which only delays the stop.
type loopGuard struct {
	mu       sync.Mutex
	since    time.Time
	families map[familyKey]family
}

type familyKey struct{ trace, workflow string }

type family struct {
	runs int
	// routes has their different lineages, up to one more than maxPlainRoutes.
	routes [][]string
}

func (g *loopGuard) admit(run *record.Run) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.families == nil || len(g.families) > maxFamilies || run.CreatedAt.Sub(g.since) > loopMemory {
		g.families = map[familyKey]family{}
		g.since = run.CreatedAt
	}
	key := familyKey{run.Trace.ID(), run.Workflow}
	limit := maxDescendants
	f := g.families[key]
	isSame := func(route []string) bool { return slices.Equal(route, run.Cause.Lineage) }
	f.runs++
	if len(f.routes) <= maxPlainRoutes && !slices.ContainsFunc(f.routes, isSame) {
		f.routes = append(f.routes, run.Cause.Lineage)
	}
	g.families[key] = f
	if run.Kind == record.ByEvent && len(f.routes) <= maxPlainRoutes {
		limit = maxChained
	}
	if f.runs > limit {
		return launch.Refuse("one trigger has led to %d runs of %s, through runs that start one another, which looks like a loop", limit, run.Workflow)
	}
	return nil
}
