package sqltask_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/sluice-workflows/sluice/libs/handlers/sqltask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
	"github.com/sluice-workflows/sluice/libs/testing/sqltest"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type fields = sqltest.Fields

// task is one task on a test's database. Each run is a further attempt at it.
type task struct {
	*workertest.Task
	t       *testing.T
	handler worker.Handler
}

func newTask(t *testing.T, db *sqltest.Database, typeName string) *task {
	handlers := sqltask.Handlers(db.Dialects)
	i := slices.IndexFunc(handlers, func(h worker.Handler) bool { return h.Type.Name == typeName })
	return &task{Task: db.Task(), t: t, handler: handlers[i]}
}

func (k *task) withParams(params map[string]any) *task {
	document, err := json.Marshal(params)
	if err != nil {
		k.t.Fatal(err)
	}
	k.Params = string(document)
	return k
}

func (k *task) try(f fields) (string, error) { return k.Run(k.t.Context(), k.handler, f.JSON()) }

func (k *task) run(f fields) string {
	k.t.Helper()
	output, err := k.try(f)
	if err != nil {
		k.t.Fatalf("%v: %v", f["sql"], err)
	}
	return output
}

func (k *task) fails(f fields, parts ...string) error {
	k.t.Helper()
	_, err := k.try(f)
	sqltest.WantError(k.t, err, parts...)
	return err
}

func (k *task) start(ctx context.Context, f fields) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := k.Run(ctx, k.handler, f.JSON())
		done <- err
	}()
	return done
}

// rows runs a `sql` task, and returns its rows as JSON.
func (k *task) rows(f fields) string {
	k.t.Helper()
	return string(decode[struct{ Rows json.RawMessage }](k.t, k.run(f)).Rows)
}

func decode[T any](t *testing.T, document string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(document), &v); err != nil {
		t.Fatalf("%.200s: %v", document, err)
	}
	return v
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}
