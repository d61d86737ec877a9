package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
	"github.com/sluice-workflows/sluice/libs/local/scenario"
	"github.com/sluice-workflows/sluice/libs/platform/launch"
)

// A testReport is the document that `sluice test --json` prints.
type testReport struct {
	Passed    int              `json:"passed"`
	Failed    int              `json:"failed"`
	Scenarios []scenarioResult `json:"scenarios"`
}

type scenarioResult struct {
	File     string       `json:"file"`
	Workflow string       `json:"workflow"`
	Name     string       `json:"name"`
	Passed   bool         `json:"passed"`
	State    record.State `json:"state"`
	// Seconds is how long the run took on the virtual clock.
	Seconds float64          `json:"took_seconds"`
	Unmet   []scenario.Unmet `json:"unmet"`
}

func newTestCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run workflows' scenarios on a virtual clock, offline",
		Long: "Run the scenarios in *.test.yaml files: those in and below a folder, or the one beside a workflow.\n" +
			"No task is executed, and waiting takes no time. Exits with 1 if a scenario fails, and 2 if a file is wrong.",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			files, err := loadScenarios(paths)
			if err != nil {
				return err
			}
			var report testReport
			for _, file := range files {
				for _, scenario := range file.Scenarios {
					if err := report.runScenario(command, file, scenario); err != nil {
						return err
					}
				}
			}
			if err := printEither(command, report, "%d passed, %d failed", report.Passed, report.Failed); err != nil || report.Failed == 0 {
				return err
			}
			return errShown
		},
	})
}

// loadScenarios returns the problems of all the files, so that one go mends them.
func loadScenarios(paths []string) (files []*scenario.File, err error) {
	var problems workflow.Problems
	var loader scenario.Loader
	for _, path := range paths {
		names, err := scenario.Find(path)
		if err != nil {
			return nil, invalidError{err}
		}
		for _, name := range names {
			file, err := loader.Load(name)
			var wrong workflow.Problems
			if err != nil && !errors.As(err, &wrong) {
				return nil, invalidError{err}
			}
			// Several files may be about the same broken workflow.
			wrong = slices.DeleteFunc(wrong, func(p workflow.Problem) bool { return slices.Contains(problems, p) })
			files = append(files, file)
			problems = append(problems, wrong...)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return files, nil
}

func (r *testReport) runScenario(command *cobra.Command, file *scenario.File, test *scenario.Scenario) error {
	outcome, err := scenario.Run(command.Context(), file.Workflow, file.Siblings, test)
	if errors.As(err, new(launch.RefusedError)) {
		return invalidError{fmt.Errorf("%s: %w", test.Place, err)}
	}
	if err != nil {
		return err
	}
	unmet := test.Check(outcome)
	r.Scenarios = append(r.Scenarios, scenarioResult{
		File: test.Place.File, Workflow: file.Workflow.ID, Name: test.Name,
		Passed: len(unmet) == 0, State: outcome.State, Seconds: outcome.Took.Seconds(), Unmet: unmet,
	})
	if len(unmet) == 0 {
		r.Passed++
	} else {
		r.Failed++
	}
	if !wantsJSON(command) {
		printScenario(command.OutOrStdout(), test, outcome, unmet)
	}
	return nil
}

func printScenario(out io.Writer, test *scenario.Scenario, outcome *scenario.Outcome, unmet []scenario.Unmet) {
	result := "ok"
	if len(unmet) > 0 {
		result = "FAIL"
	}
	fmt.Fprintf(out, "%-4s %s: %s (%s after %s)\n", result, test.Place.File, test.Name, outcome.State, outcome.Took)
	for _, u := range unmet {
		fmt.Fprintf(out, "     %s: %s\n       want: %s\n       got:  %s\n", u.Place, u.What, u.Want, u.Got)
	}
}
