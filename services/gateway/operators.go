package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// OperatorPath names an operator in a route.
type OperatorPath struct {
	Name string `path:"name"`
}

func (g *gateway) listOperators(ctx context.Context, in *struct {
	Private bool `query:"private" doc:"Also lists the private ones."`
},
) (*reply[api.OperatorList], error) {
	all, err := g.store.Operators(ctx)
	if !in.Private {
		all = all.Listed()
	}
	return &reply[api.OperatorList]{api.OperatorList{Operators: all}}, err
}

func (g *gateway) getOperator(ctx context.Context, in *OperatorPath) (*reply[*operator.Operator], error) {
	all, err := g.store.Operators(ctx)
	if err == nil && all.Named(in.Name) == nil {
		err = huma.Error404NotFound(fmt.Sprintf("there is no operator %q%s", in.Name, tasks.SuggestOrList(in.Name, all.Listed().Names())))
	}
	return &reply[*operator.Operator]{all.Named(in.Name)}, err
}

func (g *gateway) getInputValues(ctx context.Context, in *struct {
	OperatorPath
	Input string `path:"input"`
},
) (*reply[api.InputValues], error) {
	found, err := g.getOperator(ctx, &in.OperatorPath)
	if err != nil {
		return nil, err
	}
	names := found.Body.InputNames()
	i := slices.Index(names, in.Input)
	if i < 0 {
		return nil, huma.Error404NotFound(fmt.Sprintf("operator %s has no input %q%s", in.Name, in.Input, tasks.SuggestOrList(in.Input, names)))
	}
	values, err := operator.Values(ctx, &found.Body.Inputs[i])
	if err != nil {
		return nil, huma.Error502BadGateway(err.Error())
	}
	return &reply[api.InputValues]{api.InputValues{Values: values}}, nil
}

// parseAlone checks a definition that came without its folder, against the deployed operators.
// Its error is of type [workflow.Problems], unless those could not be read.
func (g *gateway) parseAlone(ctx context.Context, id string, text []byte) (*workflow.Workflow, error) {
	var readErr error
	w, err := workflow.Parse(workflow.File{Name: id, ID: id, Text: text, Operators: func() (deployed workflow.Operators) {
		deployed.Catalogue, readErr = g.store.Operators(ctx)
		return deployed
	}})
	if readErr != nil {
		return nil, readErr
	}
	return w, err
}
