package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// allDeadLetters is the most that the API lists at once.
const allDeadLetters = 100_000

func newDeadLettersCommand() *cobra.Command {
	var limit int
	list := onServer(func(command *cobra.Command, client *api.Client, _ []string) error {
		list, err := client.DeadLetters(command.Context(), limit)
		if err != nil {
			return err
		}
		return printList(command, list, list.DeadLetters, "ID RECEIVED EVENT WORKFLOW REASON", func(d api.DeadLetter) []string {
			return []string{d.ID.String(), localTime(d.ReceivedAt), d.EventID, d.Workflow, d.Reason}
		})
	})
	command := withJSON(&cobra.Command{Use: "dead-letters", Short: "List and replay the messages that could not be handled", Args: takes(), RunE: list})
	command.PersistentFlags().IntVarP(&limit, "limit", "n", 100, "how many to list")
	command.AddCommand(
		withJSON(&cobra.Command{Use: "list", Short: "List them, newest first", Args: takes(), RunE: list}),
		withJSON(&cobra.Command{
			Use: "show ID", Short: "Print one, with its message", Args: takes("ID"),
			RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
				dead, err := client.DeadLetter(command.Context(), args[0])
				if err != nil {
					return err
				}
				return printEither(command, dead, "%s\n\n%s", display.StripControls(dead.Reason), display.StripControls(dead.Message))
			}),
		}),
		forDeadLetters("replay", "Handle them again, with the workflows as they are now", "Replayed", (*api.Client).Replay),
		forDeadLetters("delete", "Remove them", "Removed", (*api.Client).DeleteDeadLetter))
	return command
}

// forDeadLetters makes a command that goes through some letters, or all from the oldest, past those that it is refused.
func forDeadLetters(name, short, done string, do func(*api.Client, context.Context, string) error) *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use: name + " ID... | --all", Short: short,
		Args: func(_ *cobra.Command, ids []string) error {
			if all == (len(ids) > 0) {
				return errors.New(name + " needs ids, or --all")
			}
			return nil
		},
		RunE: onServer(func(command *cobra.Command, client *api.Client, ids []string) (refusals error) {
			if all {
				list, err := client.DeadLetters(command.Context(), allDeadLetters)
				if err != nil {
					return err
				}
				for _, dead := range slices.Backward(list.DeadLetters) {
					ids = append(ids, dead.ID.String())
				}
			}
			for _, id := range ids {
				if err := do(client, command.Context(), id); errors.As(err, new(*api.Problem)) {
					refusals = errors.Join(refusals, fmt.Errorf("%s: %w", id, err))
				} else if err != nil {
					return err
				} else {
					fmt.Fprintln(command.OutOrStdout(), done, id)
				}
			}
			return refusals
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "all of them")
	return command
}
