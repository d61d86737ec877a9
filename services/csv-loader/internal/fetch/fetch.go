// Package fetch runs `csv.fetch` tasks.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// maxParallel is how many files of one task are under way together.
const maxParallel = 8

// Handler returns the handler of `csv.fetch`, which keeps its files among the run's artifacts.
func Handler() worker.Handler {
	return worker.Handle(func(ctx context.Context, attempt *worker.Attempt, spec *tasks.CSVFetch) (template.Value, error) {
		if spec.MaxBytes < 0 {
			return nil, fault.Permanent(errors.New("max_bytes cannot be negative"))
		}
		resolver := files.NewResolver(attempt)
		defer resolver.Close()
		feeds, err := feedsOf(ctx, attempt, resolver, spec)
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
			return nil, errors.Join(files.SkipIfChanged(attempt, err), os.RemoveAll(j.dir))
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
	if slices.ContainsFunc(j.feeds, func(f *feed) bool { return f.limited }) {
		group.SetLimit(1)
	} else {
		group.SetLimit(maxParallel)
	}
	for _, f := range j.feeds {
		group.Go(func() error { return j.fetch(ctx, f) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return j.output()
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
	copied, err := f.source.CopyTo(ctx, file, location.CopyOptions{
		MaxBytes: j.maxBytes, Progress: func(change int64) { j.progress(0, change) }, CheckWebAnswer: csvfile.Format.CheckWebAnswer,
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Remove(file.Name())
	case errors.Is(err, location.ErrTooLarge):
		return fmt.Errorf("%w; `max_bytes` sets another", err)
	case err != nil:
		return err
	}
	tally, err := csvfile.Count(io.NewSectionReader(file, 0, copied.Size))
	if err != nil {
		return fmt.Errorf("%s: %w", f.source, err)
	}
	packing, err := archive.Detect(file)
	if err != nil {
		return err
	}
	j.progress(tally.Rows, 0)
	f.stored = file.Name()
	f.file = tasks.File{Name: nameFor(copied.Name, packing), Size: copied.Size, Rows: tally.Rows}
	return errors.Join(file.Chmod(0o660), file.Sync())
}

func (j *job) progress(rows, bytes int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rows += rows
	j.bytes += bytes
	j.attempt.Progress(j.rows, j.bytes, 0)
}

// output names the files in the order of their URLs, so that no name depends on which came first.
func (j *job) output() (template.Value, error) {
	taken, lists := names{}, map[string][]template.Value{}
	for _, f := range j.feeds {
		file, list := f.file, "not_found"
		file.Name = taken.reserve(cmp.Or(file.Name, f.source.Name()))
		file.URI = f.source.URI()
		if f.stored == "" {
			j.attempt.Log.Printf("%s was not found.", f.source.URI())
		} else {
			path := filepath.Join(j.dir, file.Name)
			if err := os.Rename(f.stored, path); err != nil {
				return nil, err
			}
			file.URI = tasks.FileURI(path)
			list = "ok"
			if file.Rows == 0 {
				list = "empty"
			}
			j.attempt.Log.Printf("Fetched %s as %s: %s, %s.", f.source.URI(), file.Name, texttable.Count(file.Rows, "row"), texttable.Count(file.Size, "byte"))
		}
		lists[list] = append(lists[list], file.Value())
	}
	output := template.NewDict()
	for _, list := range []string{"ok", "empty", "not_found"} {
		output.Set(list, template.NewList(lists[list]...))
	}
	return output, nil
}
