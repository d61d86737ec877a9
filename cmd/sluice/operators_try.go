package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/workflow"
)

// An operatorTest is a run of one operator alone.
type operatorTest struct {
	with, connections     []string
	frame, python, within string
	request               runRequest
}

func newOperatorsTestCommand() *cobra.Command {
	var t operatorTest
	command := &cobra.Command{
		Use: "test NAME [DIR]", Short: "Run one operator of a project, with the inputs given", Args: takes("NAME", "[DIR]"),
		Example: "  sluice operators test print_string --with string_to_print=hello\n  sluice operators test clean --frame sample.csv",
		RunE: func(command *cobra.Command, args []string) error {
			found, err := projectOperators(append(args[1:], ".")[0], len(args) > 1)
			if err != nil {
				return err
			}
			o, err := pickOperator(found, args[0])
			if err != nil {
				return err
			}
			w, err := t.workflow(o)
			if err != nil {
				return invalidError{err}
			}
			t.request.allLogs = true
			return runWorkflow(command, w, nil, t.request)
		},
	}
	flags := command.Flags()
	flags.StringArrayVarP(&t.with, "with", "w", nil, "an input, as `name=value`")
	flags.StringVar(&t.frame, "frame", "", "a CSV `file` for load_pandas_df and load_spark_df to give it")
	flags.StringArrayVar(&t.connections, "connection", nil, "the `id` of a connection that it may use")
	flags.StringVar(&t.python, "python", "", "the interpreter, or the folder of an environment")
	flags.StringVar(&t.within, "timeout", "", "how long it may take (for a sensor, 1m by default)")
	flags.StringVar(&t.request.date, "date", "", "the logical date (default: now)")
	return withJSON(command)
}

func (t *operatorTest) workflow(o *operator.Operator) (_ *workflow.Workflow, err error) {
	with := map[string]any{}
	for _, pair := range t.with {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("--with takes name=value, not %q", pair)
		}
		with[name] = value
		if i := slices.Index(o.InputNames(), name); i >= 0 && o.Inputs[i].Type == tasks.AnyInput && json.Valid([]byte(value)) {
			with[name] = json.RawMessage(value)
		}
	}
	task := map[string]any{"type": "operator", "name": o.Name, "with": with, "connections": t.connections}
	all := map[string]any{o.Name: task}
	if _, err := os.Stat(t.python); err == nil {
		t.python, _ = filepath.Abs(t.python)
	}
	task["python"] = t.python
	if o.Sensor {
		task["poke_interval"] = "1s"
		t.within = cmp.Or(t.within, "1m")
	}
	if t.within != "" {
		task["timeout"] = t.within
	}
	if t.frame != "" {
		t.frame, err = filepath.Abs(t.frame)
		if err != nil {
			return nil, err
		}
		loader := "load_for_" + o.Name
		all[loader] = map[string]any{"type": "csv.load", "connection": "local", "source": tasks.EscapeWildcards(t.frame)}
		task["needs"] = loader
	}
	text, err := json.Marshal(map[string]any{"tasks": all})
	if err != nil {
		return nil, err
	}
	w, err := workflow.Parse(workflow.File{
		ID: "operator_test", Text: text, Folder: record.Folder{Path: filepath.Dir(o.Folder.Path)},
		Operators: func() workflow.Operators { return workflow.Operators{Catalogue: operator.Catalogue{o}} },
	})
	if problems, ok := errors.AsType[workflow.Problems](err); ok {
		err = nil
		for _, problem := range problems { // their places are in no file
			err = errors.Join(err, errors.New(strings.Replace(problem.Message, " under with", "; give it with --with", 1)))
		}
	}
	return w, err
}
