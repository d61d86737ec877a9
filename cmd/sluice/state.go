package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// A stateChange is the flags of `sluice state`. They are lists so that a second change is refused, and not dropped.
type stateChange struct{ set, reset, setWatermark, resetWatermark []string }

func newStateCommand() *cobra.Command {
	var change stateChange
	command := &cobra.Command{
		Use:   "state WORKFLOW",
		Short: "Show, set or reset what a workflow remembers, and its watermarks",
		Long: "Show what a workflow remembers between runs, and the watermarks of its tasks.\n" +
			"A value is read as JSON if it is that, unless the name holds text now.\n" +
			"A watermark that is set or reset is pending until its task has next succeeded.",
		Example: "  sluice state orders\n  sluice state orders --set cursor=1200\n  sluice state erp --set-watermark orders=2026-03-01",
		Args:    takes("WORKFLOW"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			state, err := change.apply(command.Context(), client, args[0])
			if err != nil {
				return err
			}
			return printState(command, args[0], state)
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar(&change.set, "set", nil, "set a value, as `name=value`")
	flags.StringArrayVar(&change.reset, "reset", nil, "make the value of this `name` unset")
	flags.StringArrayVar(&change.setWatermark, "set-watermark", nil, "have a task read from a watermark, as `task=value`")
	flags.StringArrayVar(&change.resetWatermark, "reset-watermark", nil, "have this `task` read all rows")
	return withJSON(command)
}

// apply returns the state as it is afterwards.
func (c *stateChange) apply(ctx context.Context, client *api.Client, workflow string) (*api.State, error) {
	switch {
	case len(c.set)+len(c.reset)+len(c.setWatermark)+len(c.resetWatermark) > 1:
		return nil, invalidError{errors.New("make one change at a time")}
	case c.set != nil:
		name, text, err := splitAssignment("--set", c.set[0])
		if err != nil {
			return nil, err
		}
		return client.SetState(ctx, workflow, name, api.StateSetting{Text: &text})
	case c.setWatermark != nil:
		task, value, err := splitAssignment("--set-watermark", c.setWatermark[0])
		if err != nil {
			return nil, err
		}
		return client.SetWatermark(ctx, workflow, task, value)
	case c.reset != nil:
		return client.ResetState(ctx, workflow, c.reset[0])
	case c.resetWatermark != nil:
		return client.ResetWatermark(ctx, workflow, c.resetWatermark[0])
	default:
		return client.State(ctx, workflow)
	}
}

func splitAssignment(flag, text string) (name, value string, _ error) {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		return "", "", invalidError{fmt.Errorf("%s takes name=value, not %q", flag, text)}
	}
	return name, value, nil
}

func printState(command *cobra.Command, workflow string, state *api.State) error {
	if wantsJSON(command) || len(state.Values)+len(state.Watermarks) == 0 {
		return printEither(command, state, "%s remembers nothing.", workflow)
	}
	if len(state.Values) > 0 {
		if err := printList(command, nil, state.Values, "NAME VALUE SET BY", stateRow); err != nil {
			return err
		}
	}
	var rows [][]string
	for _, watermark := range state.Watermarks {
		rows = append(rows, watermarkRows(watermark)...)
	}
	if len(rows) == 0 {
		return nil
	}
	if len(state.Values) > 0 {
		fmt.Fprintln(command.OutOrStdout())
	}
	return printRows(command, "TASK TABLE WATERMARK PENDING", rows)
}

func printRows(command *cobra.Command, header string, rows [][]string) error {
	return printList(command, nil, rows, header, func(row []string) []string { return row })
}

const hiddenCell = "(hidden)"

func stateRow(v api.StateValue) []string {
	value := string(v.Value)
	if v.Hidden {
		value = hiddenCell
	}
	by := v.SetBy
	if v.Run != nil {
		by = fmt.Sprintf("%s in run %s", v.Task, v.Run)
	}
	return []string{v.Name, value, localTime(v.SetAt), by}
}

func watermarkRows(w api.TaskWatermark) (rows [][]string) {
	pending := ""
	switch {
	case w.Pending == nil:
	case w.Pending.Reset:
		pending = "reset by " + w.Pending.SetBy
	default:
		pending = fmt.Sprintf("set to %s by %s", cmp.Or(w.Pending.Value, hiddenCell), w.Pending.SetBy)
	}
	if w.Hidden {
		return [][]string{{w.Task, "", hiddenCell, pending}}
	}
	if len(w.Tables) == 0 {
		return [][]string{{w.Task, "", "none yet", pending}}
	}
	for _, table := range w.Tables {
		rows = append(rows, []string{w.Task, table.Table, cmp.Or(table.Value, "none"), pending})
	}
	return rows
}
