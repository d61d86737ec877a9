package python

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/operator"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// runOperator runs an operator as the `python` task that it stands for.
func (r *Runner) runOperator(ctx context.Context, attempt *worker.Attempt, spec *tasks.Operator, j job) (template.Value, error) {
	script := &spec.Script.Value
	kwargs, err := arguments(ctx, attempt, script.Inputs, spec.With)
	if err != nil {
		return nil, fmt.Errorf("with: %w", err)
	}
	root := filepath.Join(attempt.Dir, script.Root)
	j.Label = script.Label
	j.Paths = []string{root, filepath.Dir(root)}
	return r.call(ctx, attempt, &tasks.Python{
		File: tasks.LocalPath(filepath.Join(root, script.File)), Callable: script.Callable, Kwargs: kwargs, Interpreter: spec.Interpreter,
	}, j)
}

// arguments gives each input its declared type, now that its template is rendered.
func arguments(ctx context.Context, attempt *worker.Attempt, inputs []tasks.Input, with *template.Dict) (*template.Dict, error) {
	kwargs := template.NewDict()
	for i := range inputs {
		in := &inputs[i]
		value, given := with.Get(in.Name)
		if !given && in.Required {
			return nil, fault.Permanent(fmt.Errorf("the input %s is missing", in.Name))
		}
		if value == nil && !in.Required {
			value, _ = template.FromJSON(in.Default)
		}
		value, err := in.Convert(value)
		if err != nil {
			return nil, fault.Permanent(fmt.Errorf("%s: %w", in.Name, err))
		}
		if text, _ := value.(string); text != "" && in.URL != "" && !slices.Contains(in.Values, text) {
			if err := checkListed(ctx, attempt, in, text); err != nil {
				return nil, err
			}
		}
		kwargs.Set(in.Name, value)
	}
	for _, name := range with.Keys() {
		if _, known := kwargs.Get(name); !known {
			return nil, fault.Permanent(fmt.Errorf("unknown input %q%s", name, tasks.SuggestOrList(name, kwargs.Keys())))
		}
	}
	return kwargs, nil
}

// checkListed checks a value against an input's list of choices. If the list cannot be fetched, the value passes,
// since in DAVE the list only fills a form. A value from a trigger never passes unchecked.
func checkListed(ctx context.Context, attempt *worker.Attempt, in *tasks.Input, value string) error {
	accepted, err := operator.Values(ctx, in)
	echoes := attempt.Template.Provenance.Echoes
	switch {
	case err != nil && len(accepted) == 0 && echoes != nil && echoes(value):
		return fmt.Errorf("%s: %q comes from the run's trigger and cannot be checked, since %w", in.Name, value, err)
	case err != nil && len(accepted) == 0:
		attempt.Log.Printf("%q is not checked, since %v.", value, err)
	case err != nil:
		return fmt.Errorf("%s: %w, and %w", in.Name, tasks.OneOf(value, accepted), err)
	case !slices.Contains(accepted, value):
		return fault.Permanent(fmt.Errorf("%s: %w", in.Name, tasks.OneOf(value, accepted)))
	}
	return nil
}
