package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/variable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
	"github.com/sluice-workflows/sluice/services/gateway/internal/vault"
)

// VariablePath names a variable in a route.
type VariablePath struct {
	Name string `path:"name" doc:"The variable's name."`
}

// variableValue is what a template reads: nil for a variable that is not set.
func (g *gateway) variableValue(ctx context.Context, name string) (*string, error) {
	v, err := g.vault.Variable(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return &v.Value.Value, cmp.Or(err, v.Unreadable)
}

func describeVariable(v vault.Variable) api.Variable {
	entry := api.Variable{Name: v.Name, Description: v.Value.Description, Source: v.Source}
	if v.Unreadable != nil {
		entry.Error = v.Unreadable.Error()
	} else {
		entry.Value, entry.Hidden = v.Value.Public()
	}
	return entry
}

func (g *gateway) listVariables(ctx context.Context, _ *struct{}) (*reply[api.VariableList], error) {
	all, err := g.vault.Variables(ctx)
	return &reply[api.VariableList]{api.VariableList{Variables: describeAll(all, describeVariable)}}, err
}

func (g *gateway) getVariable(ctx context.Context, in *VariablePath) (*reply[api.Variable], error) {
	v, err := g.vault.Variable(ctx, in.Name)
	if errors.Is(err, store.ErrNotFound) {
		all, _ := g.vault.Variables(ctx)
		names := describeAll(all, func(v vault.Variable) string { return v.Name })
		return nil, huma.Error404NotFound(fmt.Sprintf("there is no variable %q%s", in.Name, tasks.Suggest(in.Name, names)))
	}
	return &reply[api.Variable]{describeVariable(v)}, err
}

// putVariable takes the body raw, because huma's own refusals quote what they refuse.
func (g *gateway) putVariable(ctx context.Context, in *struct {
	VariablePath
	Description string `query:"description" maxLength:"2000"`
	RawBody     []byte `contentType:"text/plain" doc:"The value, exactly."`
},
) (*reply[api.Variable], error) {
	v := variable.Variable{Name: in.Name, Value: string(in.RawBody), Description: in.Description}
	if err := v.Check(); err != nil {
		return nil, invalid(err)
	}
	if err := orTaken(g.vault.PutVariables(ctx, []variable.Variable{v}, true)); err != nil {
		return nil, err
	}
	g.audit(ctx)
	return g.getVariable(ctx, &in.VariablePath)
}

func (g *gateway) deleteVariable(ctx context.Context, in *VariablePath) (*struct{}, error) {
	return nil, orNo("stored variable", in.Name, g.store.DeleteVariable(ctx, in.Name))
}

// routeVariables adds the routes of variables.
func (g *gateway) routeVariables(a huma.API) {
	route(g, a, "GET /variables", "List variables", g.listVariables, needs(access.Operate))
	route(g, a, "GET /variables/{name}", "Get a variable", g.getVariable, needs(access.Operate))
	route(g, a, "PUT /variables/{name}", "Store a variable", g.putVariable, limit(variable.MaxSize))
	route(g, a, "DELETE /variables/{name}", "Remove a variable", g.deleteVariable)
	// An empty text is a value too, and huma takes any raw body to be required.
	a.OpenAPI().Paths[api.Prefix+"/variables/{name}"].Put.RequestBody.Required = false
}
