package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/libs/store"
	"github.com/sluice-workflows/sluice/libs/tasks"
	"github.com/sluice-workflows/sluice/libs/variable"
	"github.com/sluice-workflows/sluice/services/gateway/internal/access"
)

// VariablePath names a variable in a route.
type VariablePath struct {
	Name string `path:"name" doc:"The variable's name."`
}

// variableLabel binds a variable's encryption to its row. No connection's id has a space.
func variableLabel(name string) string { return "variable " + name }

// variable returns a variable with its secrets, and where it is defined, which is empty if nowhere.
// The error of one that cannot be read comes with its source.
func (g *gateway) variable(name string, stored rowReader) (v variable.Variable, source string, err error) {
	v.Name = name
	if source, value, found := fromEnvironment(variablePrefixes, name); found {
		v.Value = value
		return v, source, nil
	}
	encrypted, err := stored(name)
	if errors.Is(err, store.ErrNotFound) {
		return v, "", nil
	} else if err != nil {
		return v, "", err
	}
	plain, err := g.keys.Decrypt(variableLabel(name), encrypted)
	if err != nil {
		return v, api.SourceStored, fmt.Errorf("variable %q: %w", name, err)
	}
	err = json.Unmarshal(plain, &v)
	return v, api.SourceStored, err
}

func (g *gateway) findVariable(ctx context.Context, name string) (variable.Variable, string, error) {
	return g.variable(name, func(name string) ([]byte, error) { return g.store.Variable(ctx, name) })
}

// variableValue is what a template reads: nil for a variable that is not set.
func (g *gateway) variableValue(ctx context.Context, name string) (*string, error) {
	v, source, err := g.findVariable(ctx, name)
	if err != nil || source == "" {
		return nil, err
	}
	return &v.Value, nil
}

func describeVariable(v variable.Variable, source string, unreadable error) api.Variable {
	entry := api.Variable{Name: v.Name, Description: v.Description, Source: source}
	if unreadable != nil {
		entry.Error = unreadable.Error()
	} else {
		entry.Value, entry.Hidden = v.Public()
	}
	return entry
}

func variableNames(stored map[string][]byte) []string {
	names := slices.AppendSeq(namesInEnvironment(variablePrefixes), maps.Keys(stored))
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *gateway) listVariables(ctx context.Context, _ *struct{}) (*reply[api.VariableList], error) {
	stored, err := g.store.Variables(ctx)
	list := api.VariableList{Variables: []api.Variable{}}
	for _, name := range variableNames(stored) {
		list.Variables = append(list.Variables, describeVariable(g.variable(name, among(stored))))
	}
	return &reply[api.VariableList]{list}, err
}

func (g *gateway) getVariable(ctx context.Context, in *VariablePath) (*reply[api.Variable], error) {
	v, source, err := g.findVariable(ctx, in.Name)
	switch {
	case source != "":
		return &reply[api.Variable]{describeVariable(v, source, err)}, nil
	case err != nil:
		return nil, err
	default:
		stored, _ := g.store.Variables(ctx)
		return nil, huma.Error404NotFound(fmt.Sprintf("there is no variable %q%s", in.Name, tasks.Suggest(in.Name, variableNames(stored))))
	}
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
	if err := g.storeVariables(ctx, []variable.Variable{v}, true); err != nil {
		return nil, err
	}
	g.audit(ctx)
	return g.getVariable(ctx, &in.VariablePath)
}

func (g *gateway) storeVariables(ctx context.Context, all []variable.Variable, overwrite bool) error {
	encrypted := make(map[string][]byte, len(all))
	for _, v := range all {
		plain, err := json.Marshal(v)
		if err != nil {
			return err
		}
		encrypted[v.Name] = g.keys.Encrypt(variableLabel(v.Name), plain)
	}
	return orTaken(g.store.PutVariables(ctx, encrypted, overwrite))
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
