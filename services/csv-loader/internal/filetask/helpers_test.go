package filetask_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/base/template"
	_ "github.com/sluice-workflows/sluice/libs/connectors"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/libs/testing/workertest"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/filetask"
)

type fields = map[string]any

// A folder is one of a test's own, on a connection or on this machine.
type folder struct {
	*testing.T
	connections      map[string]string
	connection, path string
}

func (f folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// at is a path below the folder, as a workflow has it.
func (f folder) at(name string) any {
	if f.connection == "" {
		return f.path + "/" + name
	}
	return fields{"connection": f.connection, "path": f.path + "/" + name}
}

func (f folder) file(name string) location.File {
	resolver := files.NewResolver(&worker.Attempt{
		Log: worker.NewLog(func(string) {}),
		Lookup: func(_ context.Context, id string) (connection.Connection, error) {
			return connection.Parse(id, f.connections[id])
		},
	})
	f.Cleanup(resolver.Close)
	file, err := resolver.File(f.Context(), location.Address{Connection: f.connection, Path: path.Join(f.path, name)})
	f.check(err)
	return file
}

// put stores files, each given as NAME=CONTENT.
func (f folder) put(entries ...string) {
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		f.check(f.file(name).Replace(f.Context(), func(out io.Writer) error {
			_, err := io.WriteString(out, content)
			return err
		}))
	}
}

// value is the file as a trigger or a sensor would give it now.
func (f folder) value(name string) string {
	file := f.file(name)
	info, err := file.Stat(f.Context())
	f.check(err)
	document, err := template.ToJSON(file.Describe(info).Value())
	f.check(err)
	return string(document)
}

func (f folder) contents(below string) map[string]string {
	dir := f.file(below)
	entries, err := dir.Location.List(f.Context(), dir.Path, "")
	if !errors.Is(err, fs.ErrNotExist) {
		f.check(err)
	}
	all := map[string]string{}
	for _, entry := range entries {
		name := path.Join(below, entry.Name())
		if entry.IsDir() {
			maps.Copy(all, f.contents(name))
			continue
		}
		f.check(f.file(name).Read(f.Context(), func(content location.Content) error {
			text, err := io.ReadAll(content)
			all[name] = string(text)
			return err
		}))
	}
	return all
}

// want compares all that the folder holds, hidden files too, with entries such as done/a-*.csv=CONTENT.
func (f folder) want(entries ...string) {
	f.Helper()
	all := f.contents("")
	left := maps.Clone(all)
	for _, entry := range entries {
		pattern, content, _ := strings.Cut(entry, "=")
		names := slices.Sorted(maps.Keys(left))
		i := slices.IndexFunc(names, func(name string) bool {
			matches, _ := path.Match(pattern, name)
			return matches && left[name] == content
		})
		if i < 0 {
			f.Fatalf("there is no %s among %v", entry, all)
		}
		delete(left, names[i])
	}
	if len(left) > 0 {
		f.Fatalf("there are also %v", left)
	}
}

// A task is one of a made-up run.
type task struct {
	*workertest.Task
	t       *testing.T
	handler worker.Handler
	fields  string
}

func (f folder) task(kind string, written fields) *task {
	store, err := artifact.Open(f.TempDir())
	f.check(err)
	document, err := json.Marshal(written)
	f.check(err)
	k := &task{Task: workertest.NewTask(), t: f.T, fields: string(document)}
	k.Artifacts = store
	k.Connections = f.connections
	handlers := filetask.Handlers()
	k.handler = handlers[slices.IndexFunc(handlers, func(h worker.Handler) bool { return h.Type.Name == kind })]
	return k
}

// arrival is a task of the run that a file has started, with that file as its source.
func (f folder) arrival(kind, name string, to any) *task {
	written := fields{"source": "{{ event.data.file }}"}
	if to != nil {
		written["to"] = to
	}
	k := f.task(kind, written)
	k.Event = `{"data": {"file": ` + f.value(name) + `}}`
	return k
}

func (k *task) attempt() (string, error) { return k.Run(k.t.Context(), k.handler, k.fields) }

// succeeds makes an attempt, and compares the names of its output's files, between spaces, with a pattern.
func (k *task) succeeds(want string) {
	k.t.Helper()
	document, err := k.attempt()
	var output struct{ Files []struct{ Name string } }
	if err = errors.Join(err, json.Unmarshal([]byte(document), &output)); err != nil {
		k.t.Fatal(err)
	}
	var names []string
	for _, file := range output.Files {
		names = append(names, file.Name)
	}
	if matches, _ := path.Match(want, strings.Join(names, " ")); !matches {
		k.t.Fatalf("got %s, want %s", document, want)
	}
}

func (k *task) fails(words string) {
	k.t.Helper()
	_ = k.errorWith(words)
}

func (k *task) errorWith(words string) error {
	k.t.Helper()
	output, err := k.attempt()
	if err == nil || !strings.Contains(err.Error(), words) {
		k.t.Fatalf("got %s; want an error with %q", fmt.Sprint(output, err), words)
	}
	return err
}

// stopsAfterOne makes an attempt that is stopped as soon as it has logged its first file.
func (k *task) stopsAfterOne() {
	k.t.Helper()
	ctx, stop := context.WithCancel(k.t.Context())
	defer stop()
	handler := k.handler
	handler.Run = func(_ context.Context, attempt *worker.Attempt, written *template.Dict) (template.Value, error) {
		attempt.Log = worker.NewLog(func(string) { stop() })
		return k.handler.Run(flushing{ctx, attempt.Log}, attempt, written)
	}
	if output, err := k.Run(ctx, handler, k.fields); !errors.Is(err, context.Canceled) {
		k.t.Fatalf("got %s, %v", output, err)
	}
}

// A flushing context sends the log whenever it is asked whether it has ended.
type flushing struct {
	context.Context
	log *worker.Log
}

func (c flushing) Err() error {
	c.log.Flush()
	return c.Context.Err()
}
