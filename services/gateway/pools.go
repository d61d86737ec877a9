package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// PoolPath names a pool in a route. Its pattern keeps the pools of connections out of reach.
type PoolPath struct {
	Name string `path:"name" pattern:"^\\w[\\w.-]*$" patternDescription:"letters, digits, _ . and -" maxLength:"250"`
}

func (g *gateway) listPools(ctx context.Context, _ *struct{}) (*reply[api.PoolList], error) {
	all, err := g.store.Pools(ctx)
	return &reply[api.PoolList]{api.PoolList{Pools: describeAll(all, func(p store.Pool) api.Pool { return api.Pool(p) })}}, err
}

func (g *gateway) pool(ctx context.Context, name string) (api.Pool, error) {
	all, err := g.store.Pools(ctx)
	if i := slices.IndexFunc(all, func(p store.Pool) bool { return p.Name == name }); i >= 0 {
		return api.Pool(all[i]), nil
	}
	if err == nil {
		err = huma.Error404NotFound(fmt.Sprintf("there is no pool %q", name))
	}
	return api.Pool{}, err
}

func (g *gateway) putPool(ctx context.Context, in *struct {
	PoolPath
	Body api.PoolSettings
},
) (*reply[api.Pool], error) {
	deedOf(ctx).Detail = texttable.Count(in.Body.Slots, "slot")
	if err := g.afterPoolChange(g.store.SetPool(ctx, in.Name, in.Body.Slots, in.Body.Doc)); err != nil {
		return nil, err
	}
	pool, err := g.pool(ctx, in.Name)
	return &reply[api.Pool]{pool}, err
}

func (g *gateway) deletePool(ctx context.Context, in *PoolPath) (*struct{}, error) {
	if _, err := g.pool(ctx, in.Name); err != nil {
		return nil, err
	}
	return nil, g.afterPoolChange(g.store.DeletePool(ctx, in.Name))
}

func (g *gateway) afterPoolChange(wakes store.Wakes, err error) error {
	if errors.As(err, new(store.NeededError)) {
		return huma.Error409Conflict(err.Error())
	}
	if err == nil {
		g.bus.Wake(wakes)
	}
	return err
}
