package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newLedgerCommand() *cobra.Command {
	var schema, account string
	command := &cobra.Command{
		Use: "ledger ID", Short: "Print the SQL that lets an account append without the right to create tables", Args: takes("ID"),
		Long: "Print the SQL with which an administrator creates sluice_ledger, and lets the connection's account use it.\n" +
			"An append needs that table in the schema that it writes to. Nothing is run.",
		Example: "  sluice connections ledger warehouse --schema sales | psql warehouse",
	}
	printSQL := func(command *cobra.Command, id, connectionType, login string) error {
		dialect := dialects.All()[connectionType]
		if dialect == nil {
			return invalidError{fmt.Errorf("connection %q is of type %q, which is no database", id, connectionType)}
		}
		for _, statement := range dialect.LedgerSQL(schema, cmp.Or(account, login, "ACCOUNT")) {
			fmt.Fprintln(command.OutOrStdout(), statement+";")
		}
		return nil
	}
	askServer := onServer(func(command *cobra.Command, client *api.Client, args []string) error {
		c, err := client.Connection(command.Context(), args[0])
		if err != nil {
			return err
		}
		return printSQL(command, c.ID, c.Type, c.Login)
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		text := connection.FromEnvironment(args[0]) // as `sluice run` finds it, with no server
		if text == "" {
			return askServer(command, args)
		}
		c, err := connection.Parse(args[0], text)
		if err != nil {
			return invalidError{err}
		}
		return printSQL(command, c.ID, c.Type, c.Login)
	}
	command.Flags().StringVar(&schema, "schema", "", "the schema of the tables that get rows (default: that of the session which runs the SQL)")
	command.Flags().StringVar(&account, "account", "", "the role or user to grant the rights to (default: the connection's login)")
	return command
}
