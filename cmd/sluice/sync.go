package main

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newSyncCommand() *cobra.Command {
	var request runRequest
	var verify bool
	command := &cobra.Command{
		Use:   "sync --verify WORKFLOW [TASK]",
		Short: "Compare synced tables with their sources, and mend them",
		Long: "Have a workflow's sql.sync tasks compare all rows with their sources, and mend what a watermark cannot see.\n" +
			"Only they run, and the tasks whose outputs they read.",
		Example: "  sluice sync --verify erp\n  sluice sync --verify erp orders",
		Args:    takes("WORKFLOW", "[TASK]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			if !verify {
				return invalidError{fmt.Errorf("give --verify; for a usual sync, run `sluice trigger %s`", args[0])}
			}
			ctx := command.Context()
			trigger, err := request.forServer(ctx, client, args[0])
			if err != nil {
				return err
			}
			verification := api.Verification{Params: trigger.Params}
			if len(args) > 1 {
				verification.Task = args[1]
			}
			started, err := client.Verify(ctx, args[0], verification)
			if err != nil {
				return err
			}
			run, err := awaitRun(ctx, client, started)
			if ctx.Err() != nil {
				return fmt.Errorf("the run goes on; `sluice cancel %s` stops it", started.ID)
			}
			if err != nil {
				return err
			}
			return printVerified(command, run, verification.Task)
		}),
	}
	request.addParamFlag(command)
	command.Flags().BoolVar(&verify, "verify", false, "compare all rows, and not only those from the watermark on")
	return withJSON(command)
}

// A verifiedTable is a sync's output for one table.
type verifiedTable struct {
	Task     string `json:"task"`
	Table    string `json:"table"`
	Rows     int64  `json:"row_count"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
}

// A verificationReport has the tables that were compared, and says what became of the others.
type verificationReport struct {
	Run      string          `json:"run"`
	Tables   []verifiedTable `json:"tables"`
	Problems []string        `json:"problems,omitempty"`
}

func (r *verificationReport) add(label string, task *api.Task) {
	for i := range task.Items {
		r.add(fmt.Sprintf("%s[%d]", label, i), &task.Items[i])
	}
	if len(task.Items) > 0 {
		return
	}
	table := verifiedTable{Task: label}
	_ = json.Unmarshal(task.Output, &table) // only a success that compared a table has one
	if task.State == record.Success && table.Table != "" {
		r.Tables = append(r.Tables, table)
	} else {
		r.Problems = append(r.Problems, fmt.Sprintf("%s was not verified: %s", label, describeEnd(task)))
	}
}

func describeEnd(task *api.Task) string {
	if task.Error != nil {
		return *task.Error
	}
	return "it ended as " + string(task.State) + ", with no table"
}

// printVerified fails unless each sync, or the one that is named, has compared all its tables.
func printVerified(command *cobra.Command, run *api.Run, only string) error {
	report := verificationReport{Run: run.ID.String(), Tables: []verifiedTable{}}
	for _, name := range run.TaskNames() {
		task := run.Tasks[name]
		if task.Type == tasks.Of[tasks.Sync]().Name && (only == "" || only == name) {
			report.add(name, task)
		}
	}
	err := printList(command, report, report.Tables, "TASK TABLE ROWS INSERTED UPDATED DELETED", func(t verifiedTable) []string {
		row := []string{t.Task, t.Table}
		for _, count := range []int64{t.Rows, t.Inserted, t.Updated, t.Deleted} {
			row = append(row, strconv.FormatInt(count, 10))
		}
		return row
	})
	if err != nil || len(report.Problems) == 0 && run.State == record.Success {
		return err
	}
	for _, problem := range report.Problems {
		fmt.Fprintln(command.ErrOrStderr(), problem)
	}
	fmt.Fprintf(command.ErrOrStderr(), "See `sluice why %s`.\n", run.ID)
	return errShown
}
