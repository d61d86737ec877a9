package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newWhyCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "why RUN [TASK]",
		Short: "Say what a run or a task is waiting for, or why it ended as it did",
		Args:  takes("RUN", "[TASK]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			why, err := client.Why(command.Context(), args[0], append(args, "")[1])
			if err != nil {
				return err
			}
			return printEither(command, why, "%s", display.StripControls(why.String()))
		}),
	})
}
