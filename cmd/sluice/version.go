package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/service"
)

func newVersionCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use: "version", Short: "Print this program's version", Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if wantsJSON(command) {
				return printJSON(command, map[string]string{"version": service.Version(), "go": runtime.Version(), "platform": platform})
			}
			fmt.Fprintf(command.OutOrStdout(), "sluice %s (%s, %s)\n", service.Version(), runtime.Version(), platform)
			return nil
		},
	})
}
