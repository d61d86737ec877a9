package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/events"
)

func newNATSUsersCommand() *cobra.Command {
	return &cobra.Command{
		Use: "nats-users [QUEUE…]", Short: "Print the NATS users that limit each service to its own subjects",
		Long: "Print the part of a NATS server's configuration that limits each service to its own subjects.\n" +
			"List each named queue, as in script-runner.gpu, and each executor of your own.",
		RunE: func(command *cobra.Command, queues []string) error {
			users, err := events.Users(queues...)
			if err != nil {
				return invalidError{err}
			}
			fmt.Fprint(command.OutOrStdout(), events.Authorization(users))
			return nil
		},
	}
}
