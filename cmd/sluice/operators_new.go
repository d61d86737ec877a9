package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

const newOperatorMetadata = `doc: Say here what it does.
type: %q
sensor: %t
inputs:
  name: {type: string, default: world, doc: Whom to greet.}
`

const newOperatorCode = `def main(name: str) -> str:
    """Take each input by its name. What this prints is the log, and what it returns is the output."""
    greeting = f"Hello, {name}!"
    print(greeting)
    return greeting
`

func newOperatorsNewCommand() *cobra.Command {
	var group string
	var sensor bool
	command := &cobra.Command{
		Use: "new NAME [DIR]", Short: "Write an operator that runs as it is", Args: takes("NAME", "[DIR]"),
		RunE: func(command *cobra.Command, args []string) error {
			name := args[0]
			project := append(args[1:], ".")[0]
			if err := operator.CheckName(name); err != nil {
				return invalidError{err}
			}
			dir := filepath.Join(project, operator.FolderName, name)
			existing, _ := projectOperators(project, false)
			if _, err := os.Lstat(dir); err == nil || existing.Named(name) != nil {
				return invalidError{fmt.Errorf("the operator %s exists, so nothing was written", name)}
			}
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
			for file, text := range map[string]string{"operator.yaml": fmt.Sprintf(newOperatorMetadata, group, sensor), "main.py": newOperatorCode} {
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o666); err != nil {
					return err
				}
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote operator.yaml and main.py in %s. Try it with:\n\n  sluice operators test %s --with name=Ada\n",
				dir, strings.Join(args, " "))
			return nil
		},
	}
	command.Flags().StringVar(&group, "type", "transformer", "its group in the catalogue, such as connector, transformer or analytics")
	command.Flags().BoolVar(&sensor, "sensor", false, "have it called until it returns a true value")
	return command
}
