package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newPauseCommand(pause bool) *cobra.Command {
	command := &cobra.Command{
		Use: "resume WORKFLOW", Short: "Let a paused workflow go on", Aliases: []string{"unpause"}, Args: takes("WORKFLOW"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			w, err := client.Pause(command.Context(), args[0], pause)
			switch {
			case err != nil:
				return err
			case pause:
				return printEither(command, w, "%s is paused. Tasks that have started will finish, and no others start.", w.ID)
			case w.NextRun != nil:
				return printEither(command, w, "%s goes on. Its next run is due at %s.", w.ID, localTime(w.NextRun))
			default:
				return printEither(command, w, "%s goes on.", w.ID)
			}
		}),
	}
	if pause {
		command.Use = "pause WORKFLOW"
		command.Short = "Keep a workflow's runs and tasks from starting"
		command.Aliases = nil
	}
	return withJSON(command)
}
