package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newTriggerCommand() *cobra.Command {
	var request runRequest
	var wait bool
	var key string
	command := &cobra.Command{
		Use:     "trigger WORKFLOW",
		Short:   "Start a run, and print its id",
		Example: "  sluice trigger sales --param minimum=100 --wait",
		Args:    takes("WORKFLOW"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			ctx := command.Context()
			trigger, err := request.forServer(ctx, client, args[0])
			if err != nil {
				return err
			}
			run, err := client.Trigger(ctx, args[0], trigger, key, os.Getenv("TRACEPARENT"))
			if err != nil {
				return err
			}
			if !wait {
				return printEither(command, run, "%s", run.ID)
			}
			err = follow(ctx, command, client, run, shownLogs{all: request.allLogs})
			if ctx.Err() != nil {
				return fmt.Errorf("the run goes on; `sluice cancel %s` stops it", run.ID)
			}
			return err
		}),
	}
	request.addFlags(command)
	command.Flags().BoolVarP(&wait, "wait", "w", false, "show the run until it ends, and exit with 1 unless it succeeded")
	command.Flags().StringVar(&key, "key", "", "an idempotency key: the same one never starts a second run")
	return withJSON(command)
}
