// Package source opens the files that a load's `source` names. A remote one is copied to
// disk first, because a load may read a file twice.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/bucket"
	"github.com/sluice-workflows/sluice/libs/connectors/webcall"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/format/csvfile"
	"github.com/sluice-workflows/sluice/libs/data/glob"
	"github.com/sluice-workflows/sluice/libs/handlers/webtask"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
	"github.com/sluice-workflows/sluice/services/csv-loader/internal/download"
)

// A Set is the open files of one load.
type Set struct {
	// Files has an entry for each member of an archive.
	Files []csvfile.File
	// Size is how many bytes they take on disk, and BytesRead counts those that are read.
	Size      int64
	BytesRead atomic.Int64

	attempt *worker.Attempt
	opened  []*Local
	paths   map[string]bool
}

var errTooMany = fault.Permanent(fmt.Errorf("there are more than %d files", csvfile.MaxFiles))

// Open opens every file, or none. Reading them fails once ctx has ended.
func Open(ctx context.Context, attempt *worker.Attempt, patterns []tasks.Pattern) (*Set, error) {
	if len(patterns) == 0 {
		return nil, fault.Permanent(errors.New("source: the list of files is empty; skip the load with `if`"))
	}
	s := &Set{attempt: attempt, paths: map[string]bool{}}
	for _, pattern := range patterns {
		if err := s.open(ctx, string(pattern)); err != nil {
			s.Close()
			return nil, fmt.Errorf("source: %w", err)
		}
	}
	return s, nil
}

func (s *Set) open(ctx context.Context, location string) error {
	switch scheme, _, isURL := strings.Cut(location, "://"); {
	case !isURL:
		return s.openMatches(ctx, location)
	case scheme == "http", scheme == "https":
		request, err := webtask.Prepare(ctx, s.attempt, webcall.Call{Address: location})
		if err != nil {
			return err
		}
		return s.openCopy(ctx, request.Location(), func(d *download.Download) error { return d.Get(ctx, request, s.attempt.Log) })
	case scheme == "file":
		address, err := url.Parse(location)
		if err != nil || address.Host != "" && address.Host != "localhost" {
			return fault.Permanent(fmt.Errorf("%s is not a URL of an absolute path, such as file:///srv/sales.csv", location))
		}
		return s.openMatches(ctx, bucket.Pattern(address))
	default:
		return s.openObjects(ctx, location)
	}
}

func (s *Set) openMatches(ctx context.Context, pattern string) error {
	// A file that has the very name wins, since people put brackets in names.
	matches := []glob.File{{Path: glob.Plain(pattern)}}
	if _, err := os.Stat(matches[0].Path); err != nil && glob.HasWildcards(pattern) {
		matches, err = glob.Files(ctx, pattern, csvfile.MaxFiles)
		if err != nil {
			return err
		} else if len(matches) == 0 {
			return fmt.Errorf("no file matches %s", glob.Plain(pattern))
		}
	}
	for _, match := range matches {
		path := filepath.Clean(match.Path)
		if s.paths[path] {
			continue // two patterns match it
		}
		s.paths[path] = true
		file, err := OpenLocal(match.Path)
		if err == nil {
			err = s.add(ctx, path, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) openObjects(ctx context.Context, location string) error {
	b, err := bucket.Open(ctx, location)
	if err != nil {
		return err
	}
	defer b.Close()
	keys, err := b.Matches(ctx)
	switch {
	case err != nil:
		return err
	case len(keys) == 0:
		return fmt.Errorf("no file matches %s", location)
	case len(keys) > csvfile.MaxFiles:
		return errTooMany
	}
	for _, key := range keys {
		err := s.openCopy(ctx, b.URL(key), func(d *download.Download) error {
			object, err := b.Read(ctx, key)
			if err != nil {
				return err
			}
			defer object.Close()
			return d.Copy(ctx, object, object.Size())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// openCopy has fill write a file that has no name on disk, so that a killed loader leaves nothing behind.
func (s *Set) openCopy(ctx context.Context, name string, fill func(*download.Download) error) error {
	file, err := os.CreateTemp("", "sluice-download-")
	if err != nil {
		return err
	}
	d := &download.Download{File: file}
	d.OnBytes = func(int64) { s.attempt.Progress(0, s.Size+d.Size, 0) }
	err = os.Remove(file.Name())
	if err == nil {
		err = fill(d)
	}
	if err != nil {
		_ = file.Close()
		return fmt.Errorf("%s: %w", name, err)
	}
	local, err := adopt(file)
	if err != nil {
		return err
	}
	return s.add(ctx, name, local)
}

func (s *Set) add(ctx context.Context, name string, file *Local) error {
	s.opened, s.Size = append(s.opened, file), s.Size+file.Size()
	files, err := csvfile.Unpack(name, watched{ctx, file, &s.BytesRead}, file.Size())
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.Files = append(s.Files, files...)
	if len(s.Files) > csvfile.MaxFiles {
		return errTooMany
	}
	return nil
}

// CheckUnchanged refuses a set with a file that was written to after it was opened.
func (s *Set) CheckUnchanged() error {
	for _, file := range s.opened {
		if err := file.CheckUnchanged(); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the files.
func (s *Set) Close() {
	for _, file := range s.opened {
		_ = file.Close() // nothing that must last was written
	}
}

// watched is a file that counts what is read from it, and fails once its context has ended.
type watched struct {
	ctx   context.Context
	file  *Local
	count *atomic.Int64
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.file.ReadAt(p, offset)
	w.count.Add(int64(n))
	return n, err
}
