package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/cmd/sluice/internal/inspect"
	"github.com/sluice-workflows/sluice/libs/base/yamlfile"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

type inspection struct {
	connection, format string
	settings           []string
	shown              int
}

func newInspectCommand() *cobra.Command {
	var flags inspection
	command := withJSON(&cobra.Command{
		Use:   "inspect FILE",
		Short: "Show how a file would be loaded, and the task that does it",
		Long: "Read a whole file as a load would, and show its columns, its types and some rows. Then print a task with every\n" +
			"setting that the file needs. FILE may be a path, a pattern or a URL. Nothing is written.",
		Args: takes("FILE"),
		RunE: func(command *cobra.Command, args []string) error { return flags.run(command, args[0]) },
	})
	command.Flags().StringArrayVar(&flags.settings, "set", nil, "give the load a `key=value`, such as sheet=March or nulls=[NA]")
	command.Flags().StringVar(&flags.format, "format", "", "read it as this `format`, such as csv, whatever its name")
	command.Flags().StringVar(&flags.connection, "connection", "", "find FILE on the connection with this `id`, from its SLUICE_CONN_ variable")
	command.Flags().IntVarP(&flags.shown, "rows", "n", 5, "how many of the first rows to show")
	return command
}

func (i inspection) run(command *cobra.Command, path string) error {
	ctx := command.Context()
	given, err := parseSettings(i.settings)
	if err != nil {
		return invalidError{err}
	}
	source, err := i.address(path)
	if err != nil {
		return err
	}
	log := worker.NewLog(func(text string) { command.PrintErr(text) })
	defer log.Flush()
	resolver := files.NewResolver(&worker.Attempt{Lookup: connectionInEnvironment, Log: log})
	defer resolver.Close()
	found, err := files.Find(ctx, resolver, []tasks.Pattern{tasks.Pattern(source)})
	if err != nil {
		return err
	}
	f, err := i.formatOf(ctx, found[0])
	if err != nil {
		return err
	}
	report, err := inspect.Files(ctx, f, found, given, i.shown)
	if reasons := report.Reasons(); err != nil && reasons != "" {
		return fmt.Errorf("%w\nThat is with what was found before. %s", err, reasons)
	}
	if err != nil {
		return err
	}
	task := report.Task(source, found[0].Name())
	document := struct {
		*inspect.Report
		Task string `json:"task"`
	}{report, task}
	text := report.String() + "\n\n"
	if reasons := report.Reasons(); reasons != "" {
		text += reasons + "\n\n"
	}
	return printEither(command, document, "%s", text+task)
}

// address makes a local path absolute, so that the task works in any folder.
func (i inspection) address(path string) (tasks.Path, error) {
	if i.connection != "" || strings.Contains(path, "://") {
		return tasks.Path{Connection: i.connection, Path: path}, nil
	}
	absolute, err := filepath.Abs(path)
	if _, statErr := os.Stat(path); statErr == nil {
		absolute = tasks.EscapeWildcards(absolute)
	}
	return tasks.Path{Path: absolute}, err
}

func (i inspection) formatOf(ctx context.Context, file location.File) (*format.Format, error) {
	if i.format == "" {
		return inspect.FormatOf(ctx, file)
	}
	f, err := inspect.FormatNamed(i.format)
	if err != nil {
		return nil, invalidError{err}
	}
	return f, nil
}

func connectionInEnvironment(_ context.Context, id string) (connection.Connection, error) {
	if !connection.InEnvironment(id) {
		return connection.Connection{}, fmt.Errorf("connection %q is not in the environment; set SLUICE_CONN_%s to its URI", id, strings.ToUpper(id))
	}
	return connection.Parse(id, connection.FromEnvironment(id))
}

// parseSettings reads each value as YAML, or as text if it is none, as a lone comma is not.
func parseSettings(pairs []string) (settings []inspect.Setting, _ error) {
	for _, pair := range pairs {
		name, text, hasValue := strings.Cut(pair, "=")
		if !hasValue {
			return nil, errors.New("--set takes key=value, such as header_line=3")
		}
		value := inspect.Value{Value: text}
		parsed, problems := yamlfile.Parse("--set", []byte("value: "+text), "a setting")
		if problems == nil && parsed.Get("value") != nil && parsed.Get("value").Value(false) != "" {
			value.Value = parsed.Get("value").Value(false)
		}
		settings = append(settings, inspect.Setting{Name: name, Value: value})
	}
	return settings, nil
}
