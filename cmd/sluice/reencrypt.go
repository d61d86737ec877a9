package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newReencryptCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use: "reencrypt", Short: "Put all stored secrets under the first key of SLUICE_SECRET_KEY", Args: takes(),
		RunE: onServer(func(command *cobra.Command, client *api.Client, _ []string) error {
			done, err := client.Reencrypt(command.Context())
			if err != nil {
				return err
			}
			return printEither(command, done, "Encrypted %s and %s under the first key.",
				texttable.Count(done.Connections, "connection"), texttable.Count(done.Variables, "variable"))
		}),
	})
}
