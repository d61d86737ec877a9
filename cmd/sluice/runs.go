package main

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newRunsCommand() *cobra.Command {
	var project, workflow, search, from, to, state, kind, event, order string
	var late bool
	var limit int
	command := &cobra.Command{
		Use:   "runs [WORKFLOW | RUN]",
		Short: "List runs, newest first, or show one",
		Args:  takes("[WORKFLOW | RUN]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			if len(args) == 1 {
				if namesRun(command.Context(), client, args[0]) {
					return showRun(command, client, args[0])
				}
				workflow = args[0]
			}
			query := url.Values{
				"workflow": {workflow}, "search": {search}, "from": {from}, "to": {to}, "state": {state}, "late": {strconv.FormatBool(late)},
				"kind": {kind}, "event_id": {event}, "order": {order}, "limit": {strconv.Itoa(limit)},
			}
			if !wantsJSON(command) {
				query.Set("detail", string(api.DetailRun))
			}
			list, err := client.InProject(project).Runs(command.Context(), query)
			if err == nil && len(list.Runs) == 0 && workflow != "" {
				_, err = client.Workflow(command.Context(), workflow) // it may be misspelt
			}
			if err != nil {
				return err
			}
			return printRuns(command, list)
		}),
	}
	command.Flags().StringVar(&project, "project", "", "only this project's")
	command.Flags().StringVar(&workflow, "workflow", "", "only this workflow's")
	command.Flags().StringVar(&search, "search", "", "only those of the workflows that have this in their id")
	command.Flags().StringVar(&from, "from", "", "only those from this logical `date` or time on, in each workflow's zone")
	command.Flags().StringVar(&to, "to", "", "only those up to this logical `date`, with all of its day")
	command.Flags().StringVar(&order, "order", "", "date lists the latest logical date first (default: created)")
	command.Flags().BoolVar(&late, "late", false, "only those that are late, and have not ended")
	command.Flags().StringVar(&state, "state", "", "only those that are queued, running, success, failed or cancelled")
	command.Flags().StringVar(&kind, "kind", "", "only those that are manual, scheduled, backfill, event, tables, child, verify, partial or alert")
	command.Flags().StringVar(&event, "event", "", "only those that the event with this id started")
	command.Flags().IntVarP(&limit, "limit", "n", 20, "how many, up to 1000")
	return withJSON(command)
}

func printRuns(command *cobra.Command, list *api.RunList) error {
	return printList(command, list, list.Runs, "RUN WORKFLOW STATE KIND FOR CREATED TOOK FILE?", func(run *api.Run) []string {
		return []string{
			run.ID.String(), run.Workflow, string(run.State), string(run.Kind), run.For, localTime(run.CreatedAt), display.Took(run.StartedAt, run.EndedAt), run.File,
		}
	})
}

func isRunID(text string) bool { return uuid.Validate(text) == nil }

// namesRun tells a run from a workflow, where a command takes either. A workflow's id comes before a run's short one.
func namesRun(ctx context.Context, client *api.Client, text string) bool {
	if !record.IsShortID(text) {
		return isRunID(text)
	}
	_, err := client.Workflow(ctx, text)
	return err != nil
}

func localTime(t *api.Time) string { return t.Std().Local().Format(time.DateTime) }

func showRun(command *cobra.Command, client *api.Client, id string) error {
	detail := api.DetailOutputs
	if wantsJSON(command) {
		detail = api.DetailItems
	}
	run, err := client.Run(command.Context(), id, detail, 0)
	if err != nil {
		return err
	}
	if wantsJSON(command) {
		return printJSON(command, run)
	}
	display.NewProgress(command.OutOrStdout(), run, false).Finish(run)
	return nil
}
