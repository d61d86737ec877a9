package main

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// completionTimeout keeps a server that is away from freezing the shell.
const completionTimeout = 2 * time.Second

// A lister asks the server what may come next, given the arguments so far.
type lister func(ctx context.Context, client *api.Client, args []string) ([]cobra.Completion, error)

// listers is by the word for an argument in a command's usage, after the parent's name where the word alone says too little.
var listers = map[string]lister{
	"WORKFLOW": listWorkflowIDs, "RUN": listRecentRuns, "TASK": listTaskNames,
	"pools POOL": listPoolNames, "connections ID": listConnectionIDs, "variables NAME": listVariableNames,
}

// addCompletion teaches a command, and those under it, to complete what their usage names.
func addCompletion(command *cobra.Command) {
	for _, child := range command.Commands() {
		addCompletion(child)
	}
	if command.ValidArgsFunction == nil && command.ValidArgs == nil && !command.HasSubCommands() {
		command.ValidArgsFunction = completeArgument
	}
	for flag, complete := range map[string]cobra.CompletionFunc{"workflow": fromServer(listWorkflowIDs), "param": completeParam} {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // most commands have no such flag
	}
}

// wordsFor returns the alternatives that a usage such as "runs [WORKFLOW | RUN]" has for an argument.
func wordsFor(usage string, position int) []string {
	places := strings.Fields(strings.NewReplacer(" | ", "|", "[", "", "]", "", "…", "...").Replace(usage))[1:]
	if len(places) > 0 && strings.HasSuffix(places[len(places)-1], "...") {
		position = min(position, len(places)-1)
	}
	if position >= len(places) {
		return nil
	}
	return strings.Split(strings.TrimSuffix(places[position], "..."), "|")
}

func completeArgument(command *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var asked []lister
	for _, word := range wordsFor(command.Use, len(args)) {
		switch {
		case word == "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case word == "FILE" && command.Name() == "import":
			return nil, cobra.ShellCompDirectiveDefault
		case word == "FILE" || word == "PATH":
			return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
		}
		for _, key := range []string{word, command.Parent().Name() + " " + word} {
			if list := listers[key]; list != nil {
				asked = append(asked, list)
			}
		}
	}
	return fromServer(asked...)(command, args, begun)
}

// fromServer offers nothing, and says nothing, if the server cannot be asked.
func fromServer(asked ...lister) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, begun string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		if client, err := newClient(); err == nil {
			for _, list := range asked {
				all, _ := list(ctx, client, args)
				offers = append(offers, all...)
			}
		}
		return matching(offers, begun), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func matching(offers []cobra.Completion, begun string) []cobra.Completion {
	return slices.DeleteFunc(offers, func(offer cobra.Completion) bool { return !strings.HasPrefix(offer, begun) })
}

func offerEach[T any](entries []T, describe func(T) (word, about string)) (offers []cobra.Completion) {
	const aboutWidth = 60
	for _, entry := range entries {
		word, about := describe(entry)
		about, _, _ = strings.Cut(about, "\n")
		offers = append(offers, cobra.CompletionWithDesc(word, texttable.Cell(about, aboutWidth)))
	}
	return offers
}

func listWorkflowIDs(ctx context.Context, client *api.Client, _ []string) ([]cobra.Completion, error) {
	list, err := client.Workflows(ctx)
	if err != nil {
		return nil, err
	}
	return offerEach(list.Workflows, func(w api.Workflow) (string, string) { return w.ID, w.Doc }), nil
}

func listRecentRuns(ctx context.Context, client *api.Client, _ []string) ([]cobra.Completion, error) {
	list, err := client.Runs(ctx, url.Values{"limit": {"50"}, "detail": {string(api.DetailRun)}})
	if err != nil {
		return nil, err
	}
	return offerEach(list.Runs, func(run *api.Run) (string, string) {
		return run.ID.String(), run.Workflow + " " + string(run.State) + " " + localTime(run.CreatedAt)
	}), nil
}

// listTaskNames lists those of the run that the first argument names.
func listTaskNames(ctx context.Context, client *api.Client, args []string) ([]cobra.Completion, error) {
	if len(args) == 0 || !isRunID(args[0]) {
		return nil, nil
	}
	run, err := client.Run(ctx, args[0], api.DetailStates, 0)
	if err != nil {
		return nil, err
	}
	return offerEach(run.TaskNames(), func(name string) (string, string) { return name, string(run.Tasks[name].State) }), nil
}

func listConnectionIDs(ctx context.Context, client *api.Client, _ []string) ([]cobra.Completion, error) {
	list, err := client.Connections(ctx)
	if err != nil {
		return nil, err
	}
	return offerEach(list.Connections, func(c api.ConnectionEntry) (string, string) { return c.ID, c.Type }), nil
}

func listVariableNames(ctx context.Context, client *api.Client, _ []string) ([]cobra.Completion, error) {
	list, err := client.Variables(ctx)
	if err != nil {
		return nil, err
	}
	return offerEach(list.Variables, func(v api.Variable) (string, string) { return v.Name, v.Description }), nil
}

// completeParam offers the params of the file, or the deployed workflow, that the first argument names.
func completeParam(command *cobra.Command, args []string, begun string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	offer := func(params []workflow.Param) []cobra.Completion {
		return offerEach(params, func(p workflow.Param) (string, string) { return p.Name + "=", "" })
	}
	switch {
	case len(args) == 0:
	case slices.Contains(wordsFor(command.Use, 0), "FILE"):
		if w, err := workflow.LoadFile(args[0]); err == nil {
			offers = matching(offer(w.Params), begun)
		}
	default:
		offers, _ = fromServer(func(ctx context.Context, client *api.Client, args []string) ([]cobra.Completion, error) {
			w, err := client.Workflow(ctx, args[0])
			if err != nil {
				return nil, err
			}
			return offer(w.Params), nil
		})(command, args, begun)
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func listPoolNames(ctx context.Context, client *api.Client, _ []string) (names []cobra.Completion, err error) {
	list, err := client.Pools(ctx)
	if err != nil {
		return nil, err
	}
	for _, pool := range list.Pools {
		names = append(names, pool.Name)
	}
	return names, nil
}
