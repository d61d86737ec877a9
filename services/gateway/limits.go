package gateway

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/libs/store"
	"github.com/sluice-workflows/sluice/libs/tasks"
)

// shareLimits tells the schedulers, which cannot read connections, each one's max_connections, and which are to IRIS.
// A connection that was removed has none, unless the environment defines it too.
func (g *gateway) shareLimits(ctx context.Context, removed ...string) error {
	// The change is made by now, so a caller that hangs up must not leave the limits behind it.
	ctx = context.WithoutCancel(ctx)
	g.sharingLimits.Lock()
	defer g.sharingLimits.Unlock()
	ids, err := g.connectionIDs(ctx)
	if err != nil {
		return err
	}
	limits, isIRIS := map[string]int{}, map[string]bool{}
	for _, id := range removed {
		limits[id], isIRIS[id] = 0, false
	}
	for _, id := range ids {
		// One that cannot be read keeps its limit, and one that is built in has none.
		switch c, source, err := g.ownConnection(ctx, id); {
		case err == nil:
			limits[id], isIRIS[id] = c.MaxConnections(), c.Type == tasks.IRISType
		case source == "" && !errors.Is(err, store.ErrNotFound):
			return err
		case source != "" && source != api.SourceStored:
			g.log.Warn("a connection cannot be used", "variable", source, "error", err)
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
