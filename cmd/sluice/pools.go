package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newPoolsCommand() *cobra.Command {
	command := newListCommand("pools", "List, set and remove pools", "List pools, with the slots in use", listPools)
	command.AddCommand(
		withJSON(&cobra.Command{
			Use: "set POOL SLOTS [DOC]", Aliases: []string{"add"}, Short: "Create or resize a pool; with 0 slots, none of its tasks start",
			Args: takes("POOL", "SLOTS", "[DOC]"), RunE: onServer(setPool),
		}),
		newDeleteCommand("POOL", "Remove a pool that no workflow uses", (*api.Client).DeletePool))
	return command
}

func listPools(command *cobra.Command, client *api.Client, _ []string) error {
	list, err := client.Pools(command.Context())
	if err != nil {
		return err
	}
	return printList(command, list, list.Pools, "POOL SLOTS USED WAITING DOC", func(p api.Pool) []string {
		return []string{p.Name, strconv.Itoa(p.Slots), strconv.Itoa(p.Used), strconv.Itoa(p.Waiting), p.Doc}
	})
}

func setPool(command *cobra.Command, client *api.Client, args []string) (err error) {
	var settings api.PoolSettings
	settings.Slots, err = strconv.Atoi(args[1])
	if err != nil {
		return invalidError{fmt.Errorf("SLOTS must be a whole number, not %q", args[1])}
	}
	if len(args) > 2 {
		settings.Doc = &args[2]
	}
	pool, err := client.SetPool(command.Context(), args[0], settings)
	if err != nil {
		return err
	}
	return printEither(command, pool, "Pool %s has %s.", pool.Name, texttable.Count(pool.Slots, "slot"))
}
