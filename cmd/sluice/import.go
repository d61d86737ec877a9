package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/airflow"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/compat/airflowexport"
)

func newImportWorkflowsCommand() *cobra.Command {
	var request airflow.Request
	var variables, lastRuns string
	fromAirflow := withJSON(&cobra.Command{
		Use: "airflow PATH --out DIR", Short: "Turn Airflow's DAG files into workflows", Args: takes("PATH"),
		Long: "Turn a DAG file, or a folder of them, into workflows, and report what differs and what needs a person.\n" +
			"It runs the files, as Airflow would, so import only code that you trust.\n" +
			"If the Python in SLUICE_PYTHON has Airflow, that loads the files and runs their operators. Otherwise a stand-in does.\n" +
			"Exits with 1 if a file did not load, a workflow is not valid yet, or a task could not run.",
		RunE: func(command *cobra.Command, args []string) (err error) {
			if request.Out == "" {
				return invalidError{errors.New("say with --out which folder the workflows go to")}
			}
			request.Path = args[0]
			if request.Version != 0 && request.Version != 2 && request.Version != 3 {
				return invalidError{fmt.Errorf("--airflow-version must be 2 or 3, not %d", request.Version)}
			}
			request.Variables, err = exportedVariables(command, variables)
			if err != nil {
				return invalidError{err}
			}
			request.CutOver.LastRuns, err = listedRuns(lastRuns)
			if err != nil {
				return invalidError{err}
			}
			return importAirflow(command, request)
		},
	})
	flags := fromAirflow.Flags()
	flags.StringVar(&request.Out, "out", "", "the `folder` to write the workflows to")
	flags.IntVar(&request.Version, "airflow-version", 0, "the version that all files are for, 2 or 3 (default: worked out from each file)")
	flags.StringVar(&variables, "variables", "", "a `file` from airflow variables export, for files that read variables as they load")
	flags.BoolVar(&request.Catchup, "catchup", false, "let the workflows run past ticks, as the DAGs would in a new Airflow")
	flags.BoolVar(&request.AsIs, "as-is", false, "have Airflow's own operator run every task, even where one of Sluice's types is exact")
	flags.BoolVar(&request.Native, "native", false, "convert to Sluice's own types with the stand-in, even where Airflow is installed")
	flags.StringVar(&lastRuns, "last-runs", "", "a `file` from airflow dags list-runs -o json: each workflow starts with the tick after its DAG's last run")
	flags.StringVar(&request.CutOver.At, "cut-over", "", "a `time`: each workflow starts with the first tick that is due from then on")
	flags.BoolVar(&request.Overwrite, "overwrite", false, "replace files in the folder that differ, where it would write nothing")
	fromAirflow.MarkFlagsMutuallyExclusive("as-is", "native")
	fromAirflow.MarkFlagsMutuallyExclusive("catchup", "last-runs")
	fromAirflow.MarkFlagsMutuallyExclusive("catchup", "cut-over")

	command := &cobra.Command{Use: "import", Short: "Turn another tool's workflows into Sluice's"}
	command.AddCommand(fromAirflow)
	return command
}

func importAirflow(command *cobra.Command, request airflow.Request) error {
	if !wantsJSON(command) {
		fmt.Fprintf(command.OutOrStdout(), "Running the Python in %s, to see what it defines.\n", request.Path)
	}
	report, err := airflow.Import(command.Context(), request)
	if err != nil {
		return invalidError{err}
	}
	err = printEither(command, report, "%s\nWrote %s. The whole report is in %s.",
		report, texttable.Count(len(report.Workflows), "workflow"), report.File)
	if err == nil && !report.Complete {
		return errShown
	}
	return err
}

func listedRuns(file string) (map[string]time.Time, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	last, err := airflow.ReadLastRuns(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return last, nil
}

func exportedVariables(command *cobra.Command, file string) (map[string]string, error) {
	values := map[string]string{}
	if file == "" {
		return values, nil
	}
	export, err := readExport(command, file)
	if err != nil {
		return nil, err
	}
	variables, err := airflowexport.Variables(export)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	for _, v := range variables {
		values[v.Name] = v.Value
	}
	return values, nil
}
