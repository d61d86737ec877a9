package secrets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// PublishAllLimits can also forget those of connections that the environment no longer defines.
// A `sluice run` must not, since the server beside it may have another environment.
func (v *Vault) PublishAllLimits(ctx context.Context, forget bool) error {
	ids, err := v.ConnectionIDs(ctx)
	if err == nil && forget {
		limited, limitsErr := v.Store.ConnectionLimits(ctx)
		queues, queuesErr := v.Routing.ConnectionQueues(ctx)
		ids = slices.AppendSeq(slices.AppendSeq(ids, maps.Keys(limited)), maps.Keys(queues))
		err = cmp.Or(limitsErr, queuesErr)
	}
	if err != nil {
		return err
	}
	slices.Sort(ids)
	return v.PublishLimits(ctx, slices.Compact(ids)...)
}

// PublishLimits tells the schedulers, which cannot read connections, the max_connections of these, and their queues.
func (v *Vault) PublishLimits(ctx context.Context, ids ...string) error {
	// The change is made by now, so a caller that hangs up must not leave the limits behind it.
	ctx = context.WithoutCancel(ctx)
	v.publishing.Lock()
	defer v.publishing.Unlock()
	rows, rowsErr := v.Store.Connections(ctx, ids)
	recorded, err := v.Store.ConnectionLimits(ctx)
	err = cmp.Or(rowsErr, err)
	if err != nil {
		return err
	}
	limits := map[string]int{}
	queues := map[string]string{}
	for _, id := range ids {
		// One that cannot be read keeps its limit. One that is gone, or built in, has none.
		c, _ := connections.find(v.Keys, id, among(rows))
		if c.Unreadable != nil {
			v.Log.Warn("a connection cannot be used", "source", c.Source, "error", c.Unreadable)
			continue
		}
		if err := c.Value.Check(); err != nil {
			v.Log.Warn("a connection has a wrong setting", "source", c.Source, "error", err)
		}
		queues[id] = c.Value.Connector().SQLQueue()
		// Each limit that is set takes a lock, and Postgres has room for only some thousands.
		if c.Value.MaxConnections() != recorded[id] {
			limits[id] = c.Value.MaxConnections()
		}
	}
	if err := v.Routing.SetConnectionQueues(ctx, queues); err != nil {
		return fmt.Errorf("store the connections' queues: %w", err)
	}
	if err := v.Store.SetConnectionLimits(ctx, limits); err != nil {
		return fmt.Errorf("store the connections' limits: %w", err)
	}
	v.NotifySchedulers()
	return nil
}
