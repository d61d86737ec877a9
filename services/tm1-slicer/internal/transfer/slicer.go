// Package transfer runs TM1 tasks. A task's first attempt makes a plan, and answers with stages:
// read and map each slice to the artifact store, check them together, clear the target once, write.
// Until the check has passed, nothing has touched the target.
package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1"
	"github.com/sluice-workflows/sluice/libs/connectors/tm1/tm1spec"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A Slicer holds what the attempts of one process share.
type Slicer struct {
	dialects sqldb.Dialects
	sessions sharedCache[*tm1.Client]
	plans    sharedCache[*plan]
}

// NewSlicer returns a Slicer that the caller must Close.
func NewSlicer(dialects sqldb.Dialects) *Slicer {
	s := &Slicer{dialects: dialects}
	s.sessions.close = func(client *tm1.Client) { client.Close(context.Background()) }
	return s
}

// Close logs out of the sessions that no attempt is using.
func (s *Slicer) Close() {
	s.sessions.closeIdle()
	s.plans.closeIdle()
}

// A spec holds the fields of any type of TM1 task. The parts that its type does not have are nil.
type spec struct {
	*tm1spec.Common
	sets []tasks.Code

	source  *tm1spec.CubeSource
	query   *tm1spec.Query // nil for a source that is the target itself, whose query the plan makes
	fromSQL *tm1spec.FromSQL
	fromCSV *tm1spec.FromCSV

	write            *tm1spec.CubeWrite
	cubes            []string
	targetConnection string
	toSQL            *tm1spec.ToSQL
	toCSV            *tm1spec.ToCSV
}

// Handlers returns the handlers of the six task types.
func (s *Slicer) Handlers() []worker.Handler {
	return []worker.Handler{
		handle(s, func(t *tm1spec.Copy) spec {
			return spec{
				Common: &t.Common, sets: t.Sets, source: &t.CubeSource, query: &t.Query,
				write: &t.CubeWrite, cubes: []string{t.Cube}, targetConnection: t.TargetConnection,
			}
		}),
		handle(s, func(t *tm1spec.CopyElements) spec {
			return spec{Common: &t.Common, sets: t.Sets, source: &t.CubeSource, write: &t.CubeWrite, cubes: t.Cubes}
		}),
		handle(s, func(t *tm1spec.FromSQL) spec {
			return spec{Common: &t.Common, sets: t.Sets, fromSQL: t, write: &t.CubeWrite, cubes: []string{t.Cube}}
		}),
		handle(s, func(t *tm1spec.FromCSV) spec {
			return spec{Common: &t.Common, fromCSV: t, write: &t.CubeWrite, cubes: []string{t.Cube}}
		}),
		handle(s, func(t *tm1spec.ToSQL) spec {
			return spec{Common: &t.Common, sets: t.Sets, source: &t.CubeSource, query: &t.Query, toSQL: t}
		}),
		handle(s, func(t *tm1spec.ToCSV) spec {
			return spec{Common: &t.Common, sets: t.Sets, source: &t.CubeSource, query: &t.Query, toCSV: t}
		}),
	}
}

func handle[S any](s *Slicer, describe func(*S) spec) worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, written *S) (template.Value, error) {
		j := &job{Slicer: s, spec: describe(written), attempt: attempt, staging: attempt.Artifacts.Staging(ctx, attempt.Run, attempt.Task)}
		j.files = files.NewResolver(attempt)
		defer j.files.Close()
		output, err := j.run(ctx)
		for _, release := range j.releases {
			release()
		}
		if attempt.Step == nil && j.DryRun || j.step.Stage == finishStage {
			s.Close() // otherwise the session would briefly outlive the run
		}
		if tm1.IsPermanent(err) {
			err = fault.Permanent(err)
		}
		return output, err
	})
}

// A job is one attempt, either at planning a task or at one of its steps.
type job struct {
	*Slicer
	spec
	attempt  *worker.Attempt
	files    *location.Resolver
	staging  artifact.Staging
	step     step
	plan     *plan
	releases []func()
}

// A step is an item of a task.
type step struct {
	Stage string `json:"stage"`
	// Plan is the attempt of the task that made it.
	Plan int `json:"plan"`
	// Index is that of a slice or, for the clear, of a cube.
	Index int `json:"index"`
}

// The stages.
const (
	readStage        = "read"
	checkStage       = "check"
	clearStage       = "clear"
	writeStage       = "write"
	clearSourceStage = "clear_source"
	finishStage      = "finish"
)

func (j *job) run(ctx context.Context) (_ template.Value, err error) {
	if j.attempt.Step == nil {
		j.step.Plan = j.attempt.Attempt
		return j.prepare(ctx)
	}
	if err := json.Unmarshal(j.attempt.Step, &j.step); err != nil {
		return nil, err
	}
	var release func()
	j.plan, release, err = j.plans.use(j.path(""), idleTimeout, j.loadPlan)
	if err != nil {
		return nil, err
	}
	j.releases = append(j.releases, release)
	span := trace.SpanFromContext(ctx)
	span.SetAttributes(attribute.String("sluice.task.stage", j.step.Stage))
	if stage := j.step.Stage; stage == readStage || stage == writeStage && j.toSQL == nil {
		span.SetAttributes(attribute.String("sluice.task.label", j.slice().Label))
	}
	switch stage := j.step.Stage; {
	case stage == readStage:
		return j.read(ctx)
	case stage == checkStage:
		return nil, j.check(ctx)
	case stage == clearStage:
		return nil, j.clear(ctx)
	case stage == writeStage && j.toSQL != nil:
		return j.writeTable(ctx)
	case stage == writeStage && j.toCSV != nil:
		return j.writeFile(ctx)
	case stage == writeStage:
		return j.writeCells(ctx)
	case stage == clearSourceStage:
		return nil, j.clearSource(ctx)
	default:
		return j.finish(ctx)
	}
}

func (j *job) slice() *slice { return &j.plan.Slices[j.step.Index] }

// path returns where a staged file of the job's plan is.
func (j *job) path(name string) string {
	return filepath.Join(j.staging.Dir, fmt.Sprint(j.step.Plan), name)
}

// file returns the user's file or folder at a path or a URL.
func (j *job) file(ctx context.Context, path tasks.Path) (location.File, error) {
	return j.files.File(ctx, path)
}

// connect returns the session of a connection, which lasts at least as long as the job.
func (j *job) connect(ctx context.Context, id string) (*tm1.Client, error) {
	if id == "" {
		id = j.Connection
	}
	target, err := j.attempt.Connection(ctx, id)
	if err != nil {
		return nil, err
	}
	settings, _ := json.Marshal(target) // it is only text and a number
	idle := idleTimeout
	if target.MaxConnections() > 0 {
		idle = 0
	}
	client, release, err := j.sessions.use(string(settings), idle, func() (*tm1.Client, error) { return tm1.Connect(ctx, target) })
	if err == nil {
		j.releases = append(j.releases, release)
	}
	return client, err
}

// refuse returns an error that a retry would only repeat.
func refuse(format string, args ...any) error { return fault.Permanent(fmt.Errorf(format, args...)) }

// forKey names the key that an error is about.
func forKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", key, err)
}

func (j *job) debugf(format string, args ...any) {
	if j.LoggingLevel == "DEBUG" {
		j.attempt.Log.Printf(format, args...)
	}
}

func (j *job) infof(format string, args ...any) {
	if j.LoggingLevel == "DEBUG" || j.LoggingLevel == "INFO" {
		j.attempt.Log.Printf(format, args...)
	}
}

func (j *job) warnf(format string, args ...any) {
	if j.LoggingLevel != "ERROR" {
		j.attempt.Log.Printf(format, args...)
	}
}
