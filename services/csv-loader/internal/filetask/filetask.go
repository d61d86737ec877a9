// Package filetask runs `file.copy`, `file.move` and `file.delete`. Each is safe to repeat after a kill at any point.
package filetask

import (
	"context"
	"errors"
	"fmt"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// Handlers returns those of the three types.
func Handlers() []worker.Handler {
	return []worker.Handler{worker.Handle(copyFiles), worker.Handle(moveFiles), worker.Handle(deleteFiles)}
}

// forEach does the work of each item, and returns the files that it gives, as a task's output. One file's failure
// holds up no other. work returns nil for a file that it has left alone.
func forEach[T any](ctx context.Context, items []T, work func(T) (*tasks.File, error)) (template.Value, error) {
	var done []tasks.File
	var failures []error
	for _, item := range items {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		file, err := work(item)
		switch {
		case endsAttempt(ctx, err):
			return nil, err
		case err != nil:
			failures = append(failures, err)
		case file != nil:
			done = append(done, *file)
		}
	}
	if len(failures) > 0 {
		return nil, summarize(failures, len(items))
	}
	return tasks.FilesValue(done), nil
}

// endsAttempt reports whether an error is one that every other file would meet too.
func endsAttempt(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || fault.IsOutage(err))
}

// summarize puts a failure first that a retry may mend, since the first decides whether there is one.
func summarize(failures []error, total int) error {
	first := failures[0]
	if total == 1 {
		return first
	}
	for _, failure := range failures {
		if !fault.IsPermanent(failure) {
			first = failure
			break
		}
	}
	return fmt.Errorf("%d of %d files failed, and the others are done: %w", len(failures), total, first)
}

func permanent(format string, args ...any) error { return fault.Permanent(fmt.Errorf(format, args...)) }

// isReadOnly reports whether an error is that of a place which can only be read.
func isReadOnly(err error) bool { return errors.Is(err, errors.ErrUnsupported) }
