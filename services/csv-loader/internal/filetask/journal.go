package filetask

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// A journal lists the files that a move or a delete is about to touch. It is stored before the first is touched.
// So a later attempt can tell a file that is done from one that never was there, and takes none that has come since.
type journal struct {
	Attempt        int `json:"attempt"`
	UpstreamWrites int `json:"upstream_writes"`
	// Files are grouped by the entry of `source` that named them.
	Files map[string][]*entry `json:"files"`
}

// An entry is one file, as it was when it was first found.
type entry struct {
	Path    string     `json:"path"`
	Version string     `json:"version"`
	Found   tasks.File `json:"found"`
	// Target is the path that a move picked for it. Replaced is the version of the file that had that path then, if any had.
	Target   string `json:"target,omitempty"`
	Replaced string `json:"replaced,omitempty"`
}

// An item is an entry, with what this attempt knows of its file.
type item struct {
	*entry
	file    location.File
	arrived bool
	// info is nil if there is no file at the path now.
	info fs.FileInfo
}

// isThere reports whether the path still has the version that was found.
func (i *item) isThere() bool { return i.info != nil && location.VersionOf(i.info) == i.Version }

// A worklist is the files of one attempt at a move or a delete.
type worklist struct {
	attempt  *worker.Attempt
	resolver *location.Resolver
	items    []*item
	// unmatched has the entries of `source` that name no file, and never did.
	unmatched        []location.Pattern
	earlier, current journal
}

// listWork finds the files of a task. purpose tells apart attempts that must not go by each other's journal.
func listWork(ctx context.Context, attempt *worker.Attempt, resolver *location.Resolver, sources []tasks.Pattern, purpose string) (*worklist, error) {
	w := &worklist{attempt: attempt, resolver: resolver}
	w.current = journal{Attempt: attempt.Attempt, UpstreamWrites: attempt.Rerun.UpstreamWrites, Files: map[string][]*entry{}}
	if err := attempt.Artifacts.ReadJournal(ctx, attempt.Identity(), &w.earlier); err != nil {
		return nil, err
	}
	seen := map[location.File]bool{}
	for _, source := range sources {
		key := fmt.Sprintf("%q", []string{purpose, source.Connection, source.Path, source.Version})
		items, err := w.itemsOf(ctx, source, w.earlier.Files[key])
		if err != nil {
			return nil, fmt.Errorf("source: %w", err)
		}
		for _, one := range items {
			w.current.Files[key] = append(w.current.Files[key], one.entry)
			if !seen[one.file] {
				seen[one.file] = true
				w.items = append(w.items, one)
			}
		}
		if len(w.items) > location.MaxFiles {
			return nil, location.ErrTooManyFiles
		}
	}
	return w, nil
}

func (w *worklist) itemsOf(ctx context.Context, source tasks.Pattern, earlier []*entry) ([]*item, error) {
	pattern, err := w.resolver.Pattern(ctx, location.Address(source))
	if err != nil {
		return nil, err
	}
	matches, err := find(ctx, pattern)
	if err != nil {
		return nil, err
	}
	infos := make(map[string]fs.FileInfo, len(matches))
	fresh := make([]*entry, len(matches))
	for i, match := range matches {
		infos[match.Path] = match.Info
		fresh[i] = &entry{Path: match.Path, Version: location.VersionOf(match.Info), Found: match.Describe(match.Info)}
		if source.Version != "" && !w.isRunsOwn(match.File) {
			fresh[i].Version = source.Version
		}
	}
	itemsFor := func(entries []*entry) []*item {
		items := make([]*item, len(entries))
		for i, e := range entries {
			file := location.File{Location: pattern.Location, Path: e.Path, Version: e.Version}
			items[i] = &item{entry: e, file: file, arrived: source.Arrived, info: infos[e.Path]}
		}
		return items
	}
	if len(earlier) == 0 && len(fresh) == 0 {
		w.unmatched = append(w.unmatched, pattern)
	}
	resumed := itemsFor(earlier)
	if len(earlier) > 0 && (len(fresh) == 0 || source.Version != "" || w.resumes(resumed)) {
		return resumed, nil
	}
	return itemsFor(fresh), nil
}

// find refuses a folder, whose files a task should not take unless its author says so.
func find(ctx context.Context, pattern location.Pattern) ([]location.Match, error) {
	if pattern.HasWildcards() {
		return pattern.Find(ctx, location.MaxFiles)
	}
	file := pattern.Literal()
	info, err := file.Stat(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, permanent("%s is a folder; for the files in it, add /*", file)
	default:
		return []location.Match{{File: file, Info: info}}, nil
	}
}

// resumes reports whether the attempt keeps to an earlier one's files. After a clear it
// looks afresh, unless some of those are still to do, and no write before the task has run again.
func (w *worklist) resumes(earlier []*item) bool {
	if !w.attempt.Rerun.ClearedSince(w.earlier.Attempt) {
		return true
	}
	return w.earlier.UpstreamWrites == w.current.UpstreamWrites && slices.ContainsFunc(earlier, (*item).isThere)
}

// isRunsOwn reports whether a file is among the run's artifacts. Each executor's copy of one has a time of its own.
func (w *worklist) isRunsOwn(file location.File) bool {
	return file.IsLocal() && filepath.IsLocal(w.attempt.Artifacts.KeyOf(file.Path))
}

func (w *worklist) save(ctx context.Context) error {
	return w.attempt.Artifacts.WriteJournal(ctx, w.attempt.Identity(), w.current)
}

// leaveChanged deals with a file that another has taken the place of. Only a trigger's is sure to be seen again.
func (w *worklist) leaveChanged(i *item) error {
	if !i.arrived {
		return permanent("%s has changed since it was found, so it was left in place. To take it as it is now, clear the task that found it; "+
			"to leave it, mark this one as a success", i.file)
	}
	w.attempt.Log.Printf("Left %s in place: it has changed since it started this run. The new version gets a run of its own.", i.file)
	return nil
}
