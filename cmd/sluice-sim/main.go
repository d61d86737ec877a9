// Command sluice-sim stands in for servers that few people have at hand, for tests and for trying the examples.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// simulators has a command for each simulator. Its file adds it in an init function.
var simulators []*cobra.Command

func main() { os.Exit(execute()) }

func execute() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	root := &cobra.Command{
		Use: "sluice-sim", Short: "Simulators of the servers that Sluice works with",
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(simulators...)
	err := root.ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sluice-sim:", err)
		return 2
	}
	return 0
}
