package gateway

import (
	"context"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/api"
)

// reencrypt puts all that is stored under the first key, or nothing.
func (g *gateway) reencrypt(ctx context.Context, _ *struct{}) (*reply[api.Reencryption], error) {
	under := func(kind string, label func(string) string) func(string, []byte) ([]byte, error) {
		return func(id string, encrypted []byte) ([]byte, error) {
			plain, err := g.keys.Decrypt(label(id), encrypted)
			if err != nil {
				return nil, huma.Error409Conflict(fmt.Sprintf("nothing was changed, because of the %s %q: %v; list that key, or delete the %[1]s", kind, id, err))
			}
			return g.keys.Encrypt(label(id), plain), nil
		}
	}
	connections, variables, err := g.store.Reencrypt(ctx, under("connection", func(id string) string { return id }), under("variable", variableLabel))
	return &reply[api.Reencryption]{api.Reencryption{Connections: connections, Variables: variables}}, err
}
