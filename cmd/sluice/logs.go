package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/libs/service"
)

func newLogsCommand() *cobra.Command {
	var following bool
	command := &cobra.Command{
		Use:   "logs RUN [TASK]",
		Short: "Print the logs of a run, or of one task",
		Args:  takes("RUN", "[TASK]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			ctx := command.Context()
			// Only a server that was there at first is waited for.
			if _, err := client.Run(ctx, args[0], api.DetailRun, 0); err != nil {
				return err
			}
			reader := logReader{client: client, run: args[0], task: append(args, "")[1]}
			all := []api.LogChunk{}
			show := func(chunk api.LogChunk) { display.WriteLog(command.OutOrStdout(), chunk, reader.task == "") }
			if wantsJSON(command) {
				show = func(chunk api.LogChunk) { all = append(all, chunk) }
			}
			ended, err := reader.read(ctx, show)
			for err == nil && following && !ended && service.Sleep(ctx, refreshInterval) {
				ended, err = reader.read(ctx, show)
			}
			if err != nil && ctx.Err() == nil {
				return err
			}
			if wantsJSON(command) {
				return printJSON(command, api.Logs{Chunks: all, Next: reader.cursor, Ended: ended})
			}
			return nil
		}),
	}
	command.Flags().BoolVarP(&following, "follow", "f", false, "go on until the run ends")
	return withJSON(command)
}
