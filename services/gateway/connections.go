package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/vault"
)

// ConnectionPath names a connection in a route.
type ConnectionPath struct {
	ID string `path:"id" pattern:"^[\\w.-]+$" patternDescription:"letters, digits, _ . and -" maxLength:"250" doc:"The connection's id."`
}

// connection refuses an id that is not defined, and suggests another.
func (g *gateway) connection(ctx context.Context, id string) (vault.Connection, error) {
	c, err := g.vault.Connection(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return c, err
	}
	ids, _ := g.vault.ConnectionIDs(ctx)
	hint := cmp.Or(tasks.Suggest(id, ids), fmt.Sprintf("; add it with `sluice connections add`, or set %s for the gateway", vault.EnvironmentName(id)))
	return c, huma.Error404NotFound(fmt.Sprintf("there is no connection %q%s", id, hint))
}

func describeConnection(c vault.Connection) api.ConnectionEntry {
	entry := api.ConnectionEntry{Connection: c.Value.Public(), Source: c.Source}
	entry.ID = c.Name
	if c.Unreadable != nil {
		entry.Error = c.Unreadable.Error()
	}
	return entry
}

func (g *gateway) getConnection(ctx context.Context, in *ConnectionPath) (*reply[api.ConnectionEntry], error) {
	c, err := g.connection(ctx, in.ID)
	return &reply[api.ConnectionEntry]{describeConnection(c)}, err
}

func (g *gateway) listConnections(ctx context.Context, _ *struct{}) (*reply[api.ConnectionList], error) {
	all, err := g.vault.Connections(ctx)
	return &reply[api.ConnectionList]{api.ConnectionList{Connections: describeAll(all, describeConnection)}}, err
}

// putConnection takes the body raw, because huma's own refusals quote what they refuse.
func (g *gateway) putConnection(ctx context.Context, in *struct {
	ConnectionPath
	KeepSecrets bool   `query:"keep_secrets" doc:"Keeps the stored secrets that the body leaves out, as a reply does."`
	RawBody     []byte `contentType:"text/plain" doc:"A URI, or JSON in Airflow's form."`
},
) (*reply[api.ConnectionEntry], error) {
	c, err := connection.Parse(in.ID, string(in.RawBody))
	if err != nil {
		return nil, invalid(err)
	}
	if in.KeepSecrets {
		stored, err := g.vault.StoredConnection(ctx, in.ID)
		if err != nil {
			return nil, orNo("stored connection", in.ID, err)
		}
		c = c.WithSecretsOf(stored)
	}
	if strings.Contains(c.Host+" "+c.Schema+" "+c.Login, "***") {
		return nil, invalid(errors.New("*** in the address stands for a secret, which would be lost; give the whole address"))
	}
	if err := g.storeConnections(ctx, []connection.Connection{c}, true); err != nil {
		return nil, err
	}
	return g.getConnection(ctx, &in.ConnectionPath)
}

func (g *gateway) storeConnections(ctx context.Context, all []connection.Connection, overwrite bool) error {
	if err := orTaken(g.vault.PutConnections(ctx, all, overwrite)); err != nil {
		return err
	}
	g.audit(ctx)
	return g.vault.ShareLimits(ctx, connectionIDs(all)...)
}

func connectionIDs(all []connection.Connection) []string {
	return describeAll(all, func(c connection.Connection) string { return c.ID })
}

func (g *gateway) deleteConnection(ctx context.Context, in *ConnectionPath) (*struct{}, error) {
	if err := g.store.DeleteConnection(ctx, in.ID); err != nil {
		return nil, orNo("stored connection", in.ID, err)
	}
	g.audit(ctx)
	return nil, g.vault.ShareLimits(ctx, in.ID)
}
