package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newCancelCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run, and the queries and processes that it has started",
		Args:  takes("RUN"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			run, err := client.Cancel(command.Context(), args[0], longWait)
			switch {
			case err != nil:
				return err
			case run.State == record.Cancelled:
				return printEither(command, run, "Run %s is cancelled.%s", run.ID, unconfirmedWrites(run))
			case run.State.Ended():
				return printEither(command, run, "Run %s had already ended: %s.", run.ID, run.State)
			default:
				return printEither(command, run, "Run %s will be cancelled once its tasks have stopped.", run.ID)
			}
		}),
	})
}

// unconfirmedWrites has a line for each task whose write may land in spite of the cancel.
func unconfirmedWrites(run *api.Run) string {
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(run.Tasks)) {
		taskError := run.Tasks[name].Error
		if taskError != nil && record.SaysOutcomeUnknown(*taskError) {
			fmt.Fprintf(&lines, "\n%s: %s", name, display.StripControls(*taskError))
		}
	}
	return lines.String()
}
