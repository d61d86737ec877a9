package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/base/texttable"
)

// withJSON gives a command the --json flag.
func withJSON(command *cobra.Command) *cobra.Command {
	command.Flags().Bool("json", false, "print one JSON document, and nothing else")
	return command
}

func wantsJSON(command *cobra.Command) bool {
	wanted, _ := command.Flags().GetBool("json")
	return wanted
}

func printJSON(command *cobra.Command, document any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// printEither prints the document for --json, and otherwise the sentence.
func printEither(command *cobra.Command, document any, format string, args ...any) error {
	if wantsJSON(command) {
		return printJSON(command, document)
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), format+"\n", args...)
	return err
}

// printList prints the document for --json, and otherwise a row for each entry under the header.
func printList[T any](command *cobra.Command, document any, entries []T, header string, row func(T) []string) error {
	if wantsJSON(command) {
		return printJSON(command, document)
	}
	const cellWidth = 250
	table := tabwriter.NewWriter(command.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	for _, entry := range entries {
		cells := row(entry)
		for i := range cells {
			cells[i] = texttable.Cell(cells[i], cellWidth)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
