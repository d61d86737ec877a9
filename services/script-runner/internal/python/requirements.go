package python

import (
	"context"
	"maps"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/venv"
)

// withRequirements returns the spec as if it named the environment of its project's requirements, unless it names another.
func withRequirements(ctx context.Context, attempt *worker.Attempt, spec *tasks.Python) (*tasks.Python, error) {
	if spec.Program != "" {
		return spec, nil
	}
	environment, err := venv.Ensure(ctx, attempt, spec.Requirements.Value)
	if err != nil || environment == "" {
		return spec, err
	}
	within := *spec
	within.Program = tasks.Program(environment.Interpreter())
	within.Env = environment.Variables()
	maps.Copy(within.Env, spec.Env)
	return &within, nil
}
