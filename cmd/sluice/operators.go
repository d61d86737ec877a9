package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newOperatorsCommand() *cobra.Command {
	listing := func(use string) *cobra.Command {
		command := withJSON(&cobra.Command{Use: use, Short: "List operators", Args: takes("[DIR]"), RunE: listOperators})
		command.Flags().Bool("private", false, "also list the private ones")
		return command
	}
	command := listing("operators")
	command.Short = "List, show, make and try custom operators"
	command.Args = takes()
	command.Long = command.Short + ".\n\n`list` and `show` read the project in DIR. Without DIR they read the one in this folder,\n" +
		"or ask the server if it has no operators or SLUICE_URL is set."
	command.AddCommand(listing("list [DIR]"),
		withJSON(&cobra.Command{Use: "show NAME [DIR]", Short: "Show an operator's metadata and inputs", Args: takes("NAME", "[DIR]"), RunE: showOperator}),
		newOperatorsNewCommand(), newOperatorsTestCommand())
	return command
}

// projectOperators reads those in and below a folder or, if it has none, those above it.
func projectOperators(dir string, below bool) (workflow.Operators, error) {
	project, err := workflow.OpenDir(dir)
	if err != nil {
		return workflow.Operators{}, invalidError{err}
	}
	found := project.Operators()
	if len(found.Metadata) == 0 && below {
		found.Catalogue = project.Scan().Operators
	}
	return found, nil
}

// findOperators reads the project in dir, if one is given. Otherwise it may ask the server.
func findOperators(command *cobra.Command, dir []string) (found workflow.Operators, err error) {
	if len(dir) > 0 || os.Getenv("SLUICE_URL") == "" {
		found, err = projectOperators(append(dir, ".")[0], len(dir) > 0)
		if err != nil || len(dir)+len(found.Metadata) > 0 {
			return found, err
		}
	}
	err = onServer(func(command *cobra.Command, client *api.Client, _ []string) error {
		list, err := client.Operators(command.Context(), true)
		if err == nil {
			found.Catalogue = list.Operators
		}
		return err
	})(command, nil)
	if err != nil && os.Getenv("SLUICE_URL") == "" {
		err = fmt.Errorf("this folder has no %s/ to read, and %w", operator.FolderName, err)
	}
	return found, err
}

func pickOperator(found workflow.Operators, name string) (*operator.Operator, error) {
	switch o := found.Named(name); {
	case o != nil:
		return o, nil
	case len(found.Problems) > 0:
		return nil, found.Problems
	default:
		return nil, invalidError{fmt.Errorf("there is no operator %q%s", name, tasks.SuggestOrList(name, found.Names()))}
	}
}

func listOperators(command *cobra.Command, args []string) error {
	found, err := findOperators(command, args)
	if err != nil {
		return err
	}
	if len(found.Problems) > 0 {
		return found.Problems
	}
	listed := found.Listed()
	if private, _ := command.Flags().GetBool("private"); private {
		listed = append(listed[:0], found.Catalogue...)
	}
	err = printList(command, api.OperatorList{Operators: listed}, listed, "OPERATOR TITLE TYPE KIND INPUTS DESCRIPTION", func(o *operator.Operator) []string {
		return []string{o.Name, o.Title, o.Type, operatorKind(o), strings.Join(o.InputNames(), ", "), o.Description}
	})
	if hidden := len(found.Catalogue) - len(listed); hidden > 0 && !wantsJSON(command) {
		fmt.Fprintf(command.ErrOrStderr(), "--private lists %d more.\n", hidden)
	}
	return err
}

func operatorKind(o *operator.Operator) string {
	if o.Sensor {
		return "sensor"
	}
	return "operator"
}

func showOperator(command *cobra.Command, args []string) error {
	found, err := findOperators(command, args[1:])
	if err != nil {
		return err
	}
	o, err := pickOperator(found, args[0])
	if err != nil {
		return err
	}
	if wantsJSON(command) {
		return printJSON(command, o)
	}
	out := command.OutOrStdout()
	fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s: %s\n%s\n%s", o.Name, o.Title, o.Description, o.Info.Description)))
	fmt.Fprintf(out, "\nType:        %s\nKind:        %s\nVisibility:  %s\nPowered by:  %s\nCalls:       %s in %s/%s\n\n",
		cmp.Or(o.Type, "none"), operatorKind(o), o.Visibility, cmp.Or(o.PoweredBy, "python"), o.Callable, operator.FolderName, o.File)
	if len(o.Inputs) == 0 {
		fmt.Fprintln(out, "It takes no inputs.")
	} else if err := printList(command, nil, o.Inputs, "INPUT TITLE TYPE DEFAULT ACCEPTS DESCRIPTION", func(in tasks.Input) []string {
		return []string{in.Name, in.Title, string(in.Type), cmp.Or(string(in.Default), "required"), accepted(command.Context(), &in), in.Description}
	}); err != nil {
		return err
	}
	for i, section := range []map[string]any{o.Info.Parameters, o.Info.AdvancedParameters} {
		if len(section) > 0 {
			fmt.Fprintln(out, []string{"\nParameters:", "\nAdvanced parameters:"}[i])
		}
		for _, name := range slices.Sorted(maps.Keys(section)) {
			text, isText := section[name].(string)
			if document, _ := json.Marshal(section[name]); !isText {
				text = string(document)
			}
			fmt.Fprintf(out, "  %s: %s\n", name, text)
		}
	}
	return nil
}

func accepted(ctx context.Context, in *tasks.Input) string {
	values, err := operator.Values(ctx, in)
	if err != nil {
		values = append(values, "("+err.Error()+")")
	}
	return strings.Join(values, ", ")
}
