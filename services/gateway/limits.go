package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sluice-workflows/sluice/libs/tasks"
)

// shareAllLimits also forgets those of connections that the environment no longer defines.
// A `sluice run` forgets none, since the server beside it may have another environment.
func (g *gateway) shareAllLimits(ctx context.Context) error {
	ids, err := g.connectionIDs(ctx)
	if err == nil && g.Only == nil {
		limited, limitsErr := g.store.ConnectionLimits(ctx)
		iris, irisErr := g.store.IRISConnections(ctx)
		ids, err = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(limited)), maps.Keys(iris)), cmp.Or(limitsErr, irisErr)
	}
	if err != nil {
		return err
	}
	slices.Sort(ids)
	return g.shareLimits(ctx, slices.Compact(ids)...)
}

// shareLimits tells the schedulers, which cannot read connections, the max_connections of these, and which are to IRIS.
func (g *gateway) shareLimits(ctx context.Context, ids ...string) error {
	// The change is made by now, so a caller that hangs up must not leave the limits behind it.
	ctx = context.WithoutCancel(ctx)
	g.sharingLimits.Lock()
	defer g.sharingLimits.Unlock()
	rows, rowsErr := g.store.Connections(ctx, ids)
	recorded, err := g.store.ConnectionLimits(ctx)
	if err = cmp.Or(rowsErr, err); err != nil {
		return err
	}
	limits, isIRIS := map[string]int{}, map[string]bool{}
	for _, id := range ids {
		// One that cannot be read keeps its limit. One that is gone, or built in, has none.
		c, source, err := g.ownConnection(id, among(rows))
		if err != nil && source != "" {
			g.log.Warn("a connection cannot be used", "source", source, "error", err)
			continue
		}
		// Each limit that is set takes a lock, and Postgres has room for only some thousands.
		if isIRIS[id] = c.Type == tasks.IRISType; c.MaxConnections() != recorded[id] {
			limits[id] = c.MaxConnections()
		}
	}
	if err := g.store.SetIRISConnections(ctx, isIRIS); err != nil {
		return fmt.Errorf("store the connections' types: %w", err)
	}
	if err := g.store.SetConnectionLimits(ctx, limits); err != nil {
		return fmt.Errorf("store the connections' limits: %w", err)
	}
	g.bus.PostNews()
	return nil
}
