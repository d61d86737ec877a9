package gateway

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/services/gateway/internal/vault"
)

// reencrypt puts all that is stored under the first key, or nothing.
func (g *gateway) reencrypt(ctx context.Context, _ *struct{}) (*reply[api.Reencryption], error) {
	done, err := g.vault.Reencrypt(ctx)
	if errors.As(err, new(vault.LockedError)) {
		return nil, huma.Error409Conflict(err.Error())
	}
	return &reply[api.Reencryption]{done}, err
}
