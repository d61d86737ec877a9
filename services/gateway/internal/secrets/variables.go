package secrets

import (
	"context"
	"maps"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/variable"
)

var variables = kind[variable.Variable]{
	noun: "variable", prefixes: []string{"SLUICE_VAR_", "AIRFLOW_VAR_"},
	parse: func(name, text string) (variable.Variable, error) {
		return variable.Variable{Name: name, Value: text}, nil
	},
	label: func(name string) string { return "variable " + name }, // no connection's id has a space
}

// A Variable is one that is defined.
type Variable = Entry[variable.Variable]

// Variable returns the one with that name, or store.ErrNotFound.
func (v *Vault) Variable(ctx context.Context, name string) (Variable, error) {
	return variables.find(v.Keys, name, func(name string) ([]byte, error) { return v.Store.Variable(ctx, name) })
}

// Variables returns all that are defined, in order.
func (v *Vault) Variables(ctx context.Context) (all []Variable, _ error) {
	rows, err := v.Store.Variables(ctx)
	for _, name := range variables.withEnvironment(slices.Collect(maps.Keys(rows))) {
		if found, gone := variables.find(v.Keys, name, among(rows)); gone == nil {
			all = append(all, found)
		}
	}
	return all, err
}

// PutVariables is PutConnections for variables.
func (v *Vault) PutVariables(ctx context.Context, all []variable.Variable, overwrite bool) (taken []string, _ error) {
	encrypted, err := variables.encrypt(v.Keys, all, func(v variable.Variable) string { return v.Name })
	if err != nil {
		return nil, err
	}
	return v.Store.PutVariables(ctx, encrypted, overwrite)
}

// OverriddenVariables is OverriddenConnections for variables.
func OverriddenVariables(names []string) map[string]string { return variables.overridden(names) }
