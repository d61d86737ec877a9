package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newWhyCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "why RUN [TASK] | WORKFLOW",
		Short: "Say what a run, a task or a workflow is waiting for, or why it ended as it did",
		Args:  takes("RUN", "[TASK]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			if len(args) == 1 && !namesRun(command.Context(), client, args[0]) {
				return printWorkflowWhy(command, client, args[0])
			}
			why, err := client.Why(command.Context(), args[0], append(args, "")[1])
			if err != nil {
				return err
			}
			return printWhy(command, why)
		}),
	})
}

func printWhy(command *cobra.Command, why *api.Why) error {
	return printEither(command, why, "%s", display.StripControls(why.String()))
}

func printWorkflowWhy(command *cobra.Command, client *api.Client, id string) error {
	w, err := client.Workflow(command.Context(), id)
	if err != nil {
		return err
	}
	tables, err := client.TableWaits(command.Context(), id)
	if err != nil {
		return err
	}
	return printWhy(command, explainWorkflow(w, tables.Waits))
}

// explainWorkflow says what a workflow's next run waits for.
func explainWorkflow(w *api.Workflow, waits []api.TableWait) *api.Why {
	var why api.Why
	say := func(sentence string) { why.Reasons = append(why.Reasons, api.Reason{Sentence: sentence}) }
	if w.Paused {
		say(fmt.Sprintf("%s is paused, so no run starts until `sluice resume %[1]s`.", w.ID))
		return &why
	}
	if w.NextRun != nil {
		say("Its next scheduled run is due at " + localTime(w.NextRun) + ".")
	} else if w.Schedule != "" {
		say("Its schedule, " + w.Schedule + ", has no run to come.")
	}
	if w.CalendarWarning != "" {
		say(w.CalendarWarning)
	}
	for _, trigger := range w.FileTriggers {
		say(explainFileTrigger(trigger))
	}
	for _, wait := range waits {
		say(wait.Sentence)
	}
	if len(why.Reasons) == 0 {
		say(fmt.Sprintf("%s runs when you, or an event, start it. `sluice runs %[1]s` lists its runs.", w.ID))
	}
	return &why
}

func explainFileTrigger(t api.FileTrigger) string {
	switch {
	case t.Error != "" && t.FailingSince != nil:
		return fmt.Sprintf("It cannot list %s, since %s: %s.", t.Files, localTime(t.FailingSince), t.Error)
	case t.Error != "":
		return fmt.Sprintf("It cannot list %s: %s.", t.Files, t.Error)
	case t.CheckedAt == nil:
		return fmt.Sprintf("It waits for the first check of %s.", t.Files)
	}
	found := fmt.Sprintf("At %s, %s matched %s", localTime(t.CheckedAt), t.Files, texttable.Count(t.Found, "file"))
	if t.Waiting > 0 {
		return fmt.Sprintf("%s, of which %d had yet to stay the same for stable_for.", found, t.Waiting)
	}
	return found + ". It waits for one that is new or changed."
}
