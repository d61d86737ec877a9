package python_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/connectors/dialects"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/pythontest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/python"
)

// The tests share a runner, as tasks do, so each also shows that the others left it whole.
var (
	runner = &python.Runner{Dialects: dialects.All()}
	store  *artifact.Store
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "artifacts")
	if err == nil {
		store, err = artifact.Open(dir)
	}
	if err != nil {
		panic(err)
	}
	status := pgtest.Main(m)
	runner.Close()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

type fields = map[string]any

// A task has its code in task.py.
type task struct {
	*workertest.Task
	t    *testing.T
	kind string
}

func newTask(t *testing.T, code string) *task {
	k := &task{workertest.NewTask(), t, "python"}
	k.Dir = t.TempDir()
	k.Artifacts = store
	return k.with("task.py", code)
}

func (k *task) with(name, text string) *task {
	path := filepath.Join(k.Dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		k.t.Fatal(err)
	}
	return k
}

func (k *task) try(ctx context.Context, given fields) (string, error) {
	all := fields{"file": "task.py", "python": pythontest.Interpreter(k.t)}
	maps.Copy(all, given)
	return attempt(ctx, k.Task, runner.Handlers(), k.kind, all)
}

func attempt(ctx context.Context, k *workertest.Task, handlers []worker.Handler, kind string, given fields) (string, error) {
	document, err := json.Marshal(given)
	if err != nil {
		return "", err
	}
	for _, handler := range handlers {
		if handler.Type.Name == kind {
			return k.Run(ctx, handler, string(document))
		}
	}
	panic(kind)
}

func (k *task) run(given fields) string {
	k.t.Helper()
	output, err := k.try(k.t.Context(), given)
	if err != nil {
		k.t.Fatalf("%v\n%s", err, k.Log())
	}
	return output
}

func (k *task) fails(given fields, part string) error {
	k.t.Helper()
	output, err := k.try(k.t.Context(), given)
	if err == nil || !strings.Contains(err.Error(), part) {
		k.t.Fatalf("got %s, %v; want an error with %q", output, err, part)
	}
	return err
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}
