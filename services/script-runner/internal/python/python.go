// Package python runs `python`, `python.sensor`, `operator` and `airflow` tasks. Each attempt is a process of
// its own, forked from an interpreter that has already imported the slow packages of its file.
package python

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/core/variable"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	library "github.com/sluice-workflows/sluice/libs/python"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/process"
)

// maxPrinted leaves room, in what is kept of a log, for the error that says so.
const maxPrinted = 60_000_000

// A Runner serves one executor. It starts no Python until a task needs one.
type Runner struct {
	// Dialects read the tables that tasks are given.
	Dialects sqldb.Dialects

	pool    pool
	mu      sync.Mutex
	library string
}

// Handlers returns the handlers of every type that runs Python.
func (r *Runner) Handlers() []worker.Handler {
	return append(r.airflowHandlers(),
		worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.Python) (template.Value, error) {
			return r.call(ctx, attempt, spec, job{Label: attempt.Task})
		}),
		worker.Handle(r.branch),
		worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.PythonSensor) (template.Value, error) {
			return r.call(ctx, attempt, &spec.Python, job{Label: attempt.Task, Sensor: true})
		}),
		worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.Operator) (template.Value, error) {
			return r.runOperator(ctx, attempt, spec, job{})
		}),
		worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.OperatorSensor) (template.Value, error) {
			return r.runOperator(ctx, attempt, &spec.Operator, job{Sensor: true})
		}),
	)
}

// Close ends the warm interpreters. No task may be running.
func (r *Runner) Close() { r.pool.keepIdle(0) }

// call completes the job, and has it done.
func (r *Runner) call(ctx context.Context, attempt *worker.Attempt, spec *tasks.Python, j job) (template.Value, error) {
	source, err := os.ReadFile(string(spec.File))
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("file: %w", err))
	}
	spec, err = withRequirements(ctx, attempt, spec)
	if err != nil {
		return nil, err
	}
	if err := j.fill(ctx, attempt, spec); err != nil {
		return nil, err
	}
	wanted := interpreterSpec{env: j.startupEnvironment(), packages: r.pool.packagesFor(source)}
	output, imported, err := r.perform(ctx, attempt, &spec.Interpreter, &j, wanted)
	if imported != nil {
		r.pool.rememberImports(source, imported)
	}
	return output, err
}

// startupEnvironment has the variables that the job's warm interpreter is started with. The further names may end in *.
func (j *job) startupEnvironment(further ...string) process.Environment {
	return process.Environment(j.Env).Basic(append(further, startup...)...)
}

// perform has a child of such an interpreter do a job. If the child gets to its end, imported is not nil.
func (r *Runner) perform(
	ctx context.Context, attempt *worker.Attempt, spec *tasks.Interpreter, j *job, wanted interpreterSpec,
) (output template.Value, imported []string, err error) {
	wanted.interpreter, err = library.FindInterpreter(string(spec.Program), attempt.Dir)
	if err != nil {
		return nil, nil, fault.Permanent(err)
	}
	wanted.library, err = r.install(ctx, attempt.Artifacts)
	if err != nil {
		return nil, nil, err
	}
	if err := attempt.Artifacts.DropPushed(ctx, attempt.TaskID); err != nil {
		return nil, nil, err
	}
	child, release, err := r.pool.fork(ctx, wanted)
	if err != nil {
		return nil, nil, err
	}
	defer release()

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	host := &host{attempt: attempt, dialects: r.Dialects, connections: spec.Connections}
	defer host.tidy()
	result, err := child.run(running, j, &logLimiter{log: attempt.Log, stop: stop}, func(q *question) reply { return host.answer(running, q) })
	if errors.Is(context.Cause(running), errLogLimit) {
		err = errLogLimit
	}
	if err != nil {
		return nil, nil, err
	}
	output, err = host.conclude(ctx, result)
	return output, result.Imported, err
}

// conclude keeps what an attempt has left, and turns its outcome into a handler's.
func (h *host) conclude(ctx context.Context, result *outcome) (template.Value, error) {
	switch result.State {
	case succeeded:
		// A retry would repeat the work, which is not what failed.
		return result.Output, fault.Permanent(h.keep(context.WithoutCancel(ctx), result))
	case notYet:
		if err := h.keepForNextCheck(ctx, result.Pushed); err != nil {
			return nil, err
		}
		return nil, fault.NotYet(result.Message, string(result.Memo))
	}
	if result.Pushed != nil { // as in Airflow, an operator's XComs outlast its failure
		if err := h.keep(ctx, result); err != nil {
			return nil, errors.Join(errors.New(result.Message), err)
		}
	}
	switch result.State {
	case skipped:
		return nil, fault.ErrSkip
	case fatal:
		return nil, fault.Permanent(errors.New(result.Message))
	default:
		return nil, errors.New(result.Message)
	}
}

// install puts the Python library in the artifact store, out of reach of programs that clean temporary folders.
func (r *Runner) install(ctx context.Context, store *artifact.Store) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.library == "" {
		archive, err := library.Archive()
		if err != nil {
			return "", err
		}
		key, err := store.Put(ctx, "python", archive)
		if err != nil {
			return "", err
		}
		path, err := store.Fetch(context.WithoutCancel(ctx), key) // for as long as the process lives
		if err != nil {
			return "", err
		}
		r.library = path
	}
	return r.library, nil
}

// runContext has a template for each of the context's names that is plain data. The library adds the rest.
var runContext = sync.OnceValue(func() *template.Dict {
	names := template.NewDict()
	for name := range strings.FieldsSeq(`ds ds_nodash yesterday_ds yesterday_ds_nodash tomorrow_ds tomorrow_ds_nodash
		ts ts_nodash ts_nodash_with_tz logical_date execution_date data_interval_start data_interval_end
		params run_id run dag_run task_instance_key_str event`) {
		names.Set(name, "{{ "+name+" | default(none) }}")
	}
	return names
})

func (j *job) fill(ctx context.Context, attempt *worker.Attempt, spec *tasks.Python) (err error) {
	j.File = string(spec.File)
	j.Callable = spec.Callable
	j.DAG = spec.DAG
	j.Dir = attempt.Dir
	j.Paths = append([]string{filepath.Dir(j.File), attempt.Dir}, j.Paths...)
	j.Needs = append([]string{}, spec.Needs.Value...)
	j.Connections = append([]string{}, spec.Connections...)
	j.Warmable = warmable
	j.MaxOutput = record.MaxOutput
	if j.Sensor && j.Airflow == nil {
		j.Pushed, err = pushedByEarlierChecks(ctx, attempt)
		if err != nil {
			return err
		}
	}
	j.Env, err = process.NewEnvironment(ctx, attempt, spec.Env, inherited...)
	if err != nil {
		return err
	}
	for name, value := range j.Env {
		if _, added := spec.Env[name]; !added && (strings.HasPrefix(name, "MLFLOW_") || name == "SPARK_REMOTE") {
			attempt.Log.KeepOutOfOutput(variable.Variable{Name: name, Value: value}.Secrets()...)
		}
	}
	kwargs := spec.Kwargs
	if kwargs == nil {
		kwargs = template.NewDict()
	}
	j.Kwargs, err = wrap(ctx, kwargs, attempt.Artifacts)
	if err != nil {
		return fmt.Errorf("kwargs: %w", err)
	}
	rendered, err := template.RenderTree(runContext(), attempt.Template)
	if err != nil {
		return err
	}
	for _, name := range []string{"state", "previous"} {
		if _, given := attempt.Template.Names[name]; given {
			value, err := template.RenderTree("{{ "+name+" }}", attempt.Template)
			if err != nil {
				return err
			}
			rendered.(*template.Dict).Set(name, value)
		}
	}
	for _, name := range []string{"item", "index"} {
		if value, ok := attempt.Template.Names[name]; ok {
			rendered.(*template.Dict).Set(name, value)
		}
	}
	j.Context, err = wrap(ctx, rendered, attempt.Artifacts)
	return err
}

// A logLimiter stops a task that floods its log.
type logLimiter struct {
	log     io.Writer
	printed int
	stop    context.CancelCauseFunc
}

func (m *logLimiter) Write(p []byte) (int, error) {
	m.printed += len(p)
	if m.printed > maxPrinted {
		m.stop(errLogLimit)
		return len(p), nil
	}
	return m.log.Write(p)
}

var errLogLimit = fmt.Errorf("the task printed over %d MB to its log, and was stopped; write data to a file or return it", maxPrinted/1_000_000)
