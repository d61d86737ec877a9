package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

func newValidateCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "validate [PATH...]",
		Short: "Check workflow files, offline",
		Long: "Check the keys, the graph and the templates of workflow files, or of all those in folders, with their operators.\n" +
			"Each problem is a line, file:line:column: message. Exits with 2 if there are any.",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			ids := []string{}
			var problems workflow.Problems
			for _, path := range paths {
				workflows, err := loadPath(path)
				var wrong workflow.Problems
				if err != nil && !errors.As(err, &wrong) {
					return invalidError{err}
				}
				problems = append(problems, wrong...)
				for _, w := range workflows {
					ids = append(ids, w.ID)
					problems = append(problems, w.CheckDefaultConnection(nil)...)
				}
			}
			if len(problems) > 0 {
				return problems
			}
			return printEither(command, map[string]any{"workflows": ids}, "No problems in %s.", texttable.Count(len(ids), "workflow"))
		},
	})
}

// loadPath loads a file's workflow, or a folder's. It is an error if there is neither a workflow nor an operator.
func loadPath(path string) ([]*workflow.Workflow, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		w, err := workflow.LoadFile(path)
		if err != nil {
			return nil, err
		}
		return []*workflow.Workflow{w}, nil
	}
	project, err := workflow.OpenDir(path)
	if err != nil {
		return nil, err
	}
	switch contents := project.Scan(); {
	case len(contents.Problems) > 0:
		return nil, contents.Problems
	case len(contents.Workflows)+len(contents.Operators) == 0:
		return nil, fmt.Errorf("%s has no workflow: no YAML or JSON file with `tasks` at its top", path)
	default:
		return contents.Workflows, nil
	}
}
