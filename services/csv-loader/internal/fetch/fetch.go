// Package fetch runs `csv.fetch` tasks.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/download"
)

// atOnce is how many files of one task are under way together.
const atOnce = 8

// Handler returns the handler of `csv.fetch`, which keeps its files among the run's artifacts.
func Handler() worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.CSVFetch) (template.Value, error) {
		if spec.MaxBytes < 0 {
			return nil, fault.Permanent(errors.New("max_bytes cannot be negative"))
		}
		feeds, err := feedsOf(ctx, attempt, spec)
		if err != nil {
			return nil, fmt.Errorf("urls: %w", err)
		}
		j := &job{attempt: attempt, feeds: feeds, maxBytes: int64(spec.MaxBytes)}
		j.dir, err = attempt.Artifacts.NewFolder(ctx, attempt.Run)
		if err != nil {
			return nil, err
		}
		output, err := j.run(ctx)
		if err == nil {
			err = attempt.Artifacts.Keep(ctx, j.dir)
		}
		if err != nil {
			return nil, errors.Join(err, os.RemoveAll(j.dir))
		}
		return output, nil
	})
}

// A job is one attempt at a fetch.
type job struct {
	attempt  *worker.Attempt
	feeds    []*feed
	maxBytes int64
	dir      string

	mu          sync.Mutex
	rows, bytes int64
}

func (j *job) run(ctx context.Context) (template.Value, error) {
	group, ctx := errgroup.WithContext(ctx)
	if slices.ContainsFunc(j.feeds, func(f *feed) bool { return f.request != nil && f.request.Limited() }) {
		group.SetLimit(1)
	} else {
		group.SetLimit(atOnce)
	}
	for _, f := range j.feeds {
		group.Go(func() error {
			if err := j.fetch(ctx, f); err != nil {
				return fmt.Errorf("%s: %w", f.location, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return j.sort()
}

func (j *job) fetch(ctx context.Context, f *feed) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	file, err := os.CreateTemp(j.dir, ".part")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	d := &download.Download{File: file, MaxBytes: j.maxBytes, OnBytes: func(change int64) { j.progress(0, change) }}
	if err := f.get(ctx, d, j.attempt.Log); errors.Is(err, fs.ErrNotExist) {
		return os.Remove(file.Name())
	} else if err != nil {
		return err
	}
	tally, err := d.Count()
	if err != nil {
		return err
	}
	packing, err := csvfile.Packing(file)
	if err != nil {
		return err
	}
	j.progress(tally.Rows, 0)
	f.stored, f.file = file.Name(), tasks.File{Name: nameFor(cmp.Or(d.Name, f.name()), packing), Size: d.Size, Rows: tally.Rows}
	return errors.Join(file.Chmod(0o660), file.Sync())
}

func (j *job) progress(rows, bytes int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rows = j.rows + rows
	j.bytes = j.bytes + bytes
	j.attempt.Progress(j.rows, j.bytes, 0)
}

// sort names the files in the order of their URLs, so that no name depends on which came first.
func (j *job) sort() (template.Value, error) {
	taken, lists := names{}, map[string][]template.Value{}
	for _, f := range j.feeds {
		file, list := f.file, "not_found"
		file.Name = taken.claim(cmp.Or(file.Name, f.name()))
		file.URI = f.location
		if f.stored == "" {
			j.attempt.Log.Printf("%s was not found.", f.location)
		} else {
			path := filepath.Join(j.dir, file.Name)
			if err := os.Rename(f.stored, path); err != nil {
				return nil, err
			}
			file.URI, list = tasks.FileURI(path), "ok"
			if file.Rows == 0 {
				list = "empty"
			}
			j.attempt.Log.Printf("Fetched %s as %s: %s, %s.", f.location, file.Name, texttable.Count(file.Rows, "row"), texttable.Count(file.Size, "byte"))
		}
		lists[list] = append(lists[list], file.Value())
	}
	output := template.NewDict()
	for _, list := range []string{"ok", "empty", "not_found"} {
		output.Set(list, template.NewList(lists[list]...))
	}
	return output, nil
}
