package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/glob"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// maxFiles keeps what was found within the limit of an output.
const maxFiles = 10_000

// File returns the handler of `file.sensor`.
func File() worker.Handler { return worker.Handle(checkFile) }

func checkFile(ctx context.Context, attempt *worker.Attempt, spec *tasks.FileSensor) (template.Value, error) {
	path, pattern, err := renderPattern(spec.Path, attempt)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		pattern += "/*" // a folder stands for the files in it
	}
	matches, err := glob.Files(ctx, pattern, maxFiles)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if len(matches) == 0 {
		return nil, notYet("there is no file at %s", path)
	}
	values, size := make([]template.Value, len(matches)), int64(0)
	for i, match := range matches {
		values[i] = fileValue(match)
		size = size + match.Size()
	}
	files := template.NewList(values...)
	first := fileValue(matches[0])
	output := template.NewDict()
	for _, key := range first.Keys() {
		value, _ := first.Get(key)
		output.Set(key, value)
	}
	output.Set("files", files)
	summary := fmt.Sprintf("%s has %s of %s", path, texttable.Count(len(matches), "file"), texttable.Count(size, "byte"))
	return finding{output: output, summary: summary, state: files}.settle(attempt, spec.StableFor)
}

// renderPattern returns the absolute path as it reads, and as a pattern in which only the author's text has wildcards.
func renderPattern(source tasks.Code, attempt *worker.Attempt) (path, pattern string, _ error) {
	dir, err := filepath.Abs(attempt.Dir)
	if err != nil {
		return "", "", err
	}
	pattern, err = tasks.RenderPattern(string(source), attempt.Template, dir)
	if errors.Is(err, tasks.ErrEmptyPath) || strings.Contains(pattern, "://") {
		return "", "", fault.Permanent(errors.New("expected the path of a file; for a web address, use http.sensor"))
	} else if err != nil {
		return "", "", err
	}
	pattern = filepath.Clean(pattern)
	return glob.Plain(pattern), pattern, nil
}

func fileValue(match glob.File) *template.Dict {
	file := template.NewDict()
	file.Set("name", filepath.Base(match.Path))
	file.Set("path", match.Path)
	file.Set("uri", tasks.FileURI(match.Path))
	file.Set("size", match.Size())
	file.Set("modified", match.ModTime().UTC().Format("2006-01-02T15:04:05.000000Z07:00"))
	return file
}
