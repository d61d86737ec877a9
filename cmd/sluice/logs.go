package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/display"
	"github.com/sluice-workflows/sluice/libs/base/retry"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

func newLogsCommand() *cobra.Command {
	var following bool
	command := &cobra.Command{
		Use:   "logs RUN [TASK]",
		Short: "Print the logs of a run, or of one task",
		Args:  takes("RUN", "[TASK]"),
		RunE: onServer(func(command *cobra.Command, client *api.Client, args []string) error {
			ctx := command.Context()
			// Only a server that was there at first is waited for.
			if _, err := client.Run(ctx, args[0], api.DetailRun, 0); err != nil {
				return err
			}
			reader := logReader{client: client, run: args[0], task: append(args, "")[1]}
			document := logDocument{out: command.OutOrStdout()}
			show := func(chunk api.LogChunk) { display.WriteLog(command.OutOrStdout(), chunk, reader.task == "") }
			if wantsJSON(command) {
				show = document.add
			}
			ended, err := reader.read(ctx, show)
			for err == nil && following && !ended {
				if !retry.Sleep(ctx, refreshInterval) {
					break
				}
				ended, err = reader.read(ctx, show)
			}
			if err != nil && ctx.Err() == nil {
				return err
			}
			if wantsJSON(command) {
				return document.end(reader.cursor, ended)
			}
			return nil
		}),
	}
	command.Flags().BoolVarP(&following, "follow", "f", false, "go on until the run ends")
	return withJSON(command)
}

// A logDocument prints an api.Logs as its chunks come, since a run's logs may not fit in memory.
type logDocument struct {
	out io.Writer
	// separator is empty until the first chunk.
	separator string
	err       error
}

const logDocumentStart = "{\n  \"chunks\": ["

func (d *logDocument) add(chunk api.LogChunk) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("    ", "  ")
	d.err = cmp.Or(d.err, encoder.Encode(chunk))
	if d.err == nil {
		_, d.err = fmt.Fprintf(d.out, "%s\n    %s", cmp.Or(d.separator, logDocumentStart), bytes.TrimSpace(text.Bytes()))
	}
	d.separator = ","
}

func (d *logDocument) end(next int64, ended bool) error {
	last := "\n  "
	if d.separator == "" {
		last = logDocumentStart
	}
	_, err := fmt.Fprintf(d.out, "%s],\n  \"next\": %d,\n  \"more\": false,\n  \"ended\": %t\n}\n", last, next, ended)
	return cmp.Or(d.err, err)
}
