package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newMissedCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "missed WORKFLOW",
		Short: "List the ticks that an outage or max_active_runs passed over",
		Args:  takes("WORKFLOW"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			list, err := client.Missed(command.Context(), args[0])
			if err != nil {
				return err
			}
			if list.Ticks == 0 {
				return printEither(command, list, "%s has no missed tick.", args[0])
			}
			err = printList(command, list, list.Missed, "FIRST LAST TICKS REASON", func(m record.Missed) []string {
				return []string{localTime(api.NewTime(m.First)), localTime(api.NewTime(m.Last)), strconv.FormatInt(m.Ticks, 10), string(m.Reason)}
			})
			if err != nil || wantsJSON(command) {
				return err
			}
			return printEither(command, nil, "To run %s: sluice backfill %s --missed", texttable.Count(list.Ticks, "missed tick"), args[0])
		}),
	})
}
