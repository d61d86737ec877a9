package httpapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/variable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
	"github.com/sluice-workflows/sluice/services/gateway/internal/refusal"
	"github.com/sluice-workflows/sluice/services/gateway/internal/secrets"
)

// VariablePath names a variable in a route.
type VariablePath struct {
	Name string `path:"name" doc:"The variable's name."`
}

func describeVariable(v secrets.Variable) api.Variable {
	entry := api.Variable{Name: v.Name, Description: v.Value.Description, Source: v.Source}
	if v.Unreadable != nil {
		entry.Error = v.Unreadable.Error()
	} else {
		entry.Value, entry.Hidden = v.Value.Public()
	}
	return entry
}

func (h *SecretRoutes) listVariables(ctx context.Context, _ *struct{}) (*reply[api.VariableList], error) {
	all, err := h.Vault.Variables(ctx)
	return &reply[api.VariableList]{api.VariableList{Variables: mapSlice(all, describeVariable)}}, err
}

func (h *SecretRoutes) getVariable(ctx context.Context, in *VariablePath) (*reply[api.Variable], error) {
	v, err := h.Vault.Variable(ctx, in.Name)
	if errors.Is(err, store.ErrNotFound) {
		all, _ := h.Vault.Variables(ctx)
		names := mapSlice(all, func(v secrets.Variable) string { return v.Name })
		return nil, huma.Error404NotFound(fmt.Sprintf("there is no variable %q%s", in.Name, tasks.Suggest(in.Name, names)))
	}
	return &reply[api.Variable]{describeVariable(v)}, err
}

// putVariable takes the body raw, because huma's own refusals quote what they refuse.
func (h *SecretRoutes) putVariable(ctx context.Context, in *struct {
	VariablePath
	Description string `query:"description" maxLength:"2000"`
	RawBody     []byte `contentType:"text/plain" doc:"The value, exactly."`
},
) (*reply[api.Variable], error) {
	v := variable.Variable{Name: in.Name, Value: string(in.RawBody), Description: in.Description}
	if err := v.Check(); err != nil {
		return nil, invalid(err)
	}
	if err := orTaken(h.Vault.PutVariables(ctx, []variable.Variable{v}, true)); err != nil {
		return nil, err
	}
	recordAudit(ctx)
	return h.getVariable(ctx, &in.VariablePath)
}

func (h *SecretRoutes) deleteVariable(ctx context.Context, in *VariablePath) (*struct{}, error) {
	return nil, refusal.OrNotFound("stored variable", in.Name, h.Vault.Store.DeleteVariable(ctx, in.Name))
}
