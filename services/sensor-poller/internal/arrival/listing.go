package arrival

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
	"github.com/sluice-workflows/sluice/libs/handlers/files"
	"github.com/sluice-workflows/sluice/libs/platform/events"
	"github.com/sluice-workflows/sluice/libs/platform/worker"
)

// maxFiles is how many a trigger may match. Each takes about half a kilobyte of memory during a check.
const maxFiles = 500_000

// A listing is what one check found.
type listing struct {
	began, ended time.Time
	files        []location.Match
	// failure says why some files, or all, may be left out.
	failure string
	// folders has those that were listed.
	folders []string
	selection
}

func (l *listing) hasFailedWholly() bool { return l.failure != "" && len(l.files) == 0 }

// foldersToFollow lists those whose changes the system can tell of.
func (l *listing) foldersToFollow() []string {
	const maxOpenFiles = 1000 // macOS keeps each file of a watched folder open
	if !l.pattern.Literal().IsLocal() || runtime.GOOS != "linux" && len(l.files) > maxOpenFiles {
		return nil
	}
	return l.folders
}

// A selection tells which files are a trigger's.
type selection struct {
	pattern location.Pattern
	// earlier has the patterns that come first.
	earlier []location.Pattern
	// skip is set while existing files are skipped. formerly has its Watched.
	skip     *events.ExistingFiles
	formerly []location.Pattern
}

// placeOf names the place that a pattern's paths are in.
func placeOf(watched events.WatchedFiles) string {
	place, _ := location.Address{Connection: watched.Connection, Path: watched.Path}.Split()
	return place
}

// list returns once ctx has ended, even if a mounted disk does not.
func list(ctx context.Context, attempt *worker.Attempt, check *events.FileCheck) *listing {
	began := time.Now()
	done := make(chan *listing, 1)
	go func() {
		found := &listing{}
		if err := found.fill(ctx, attempt, check); err != nil {
			found.failure = attempt.DescribeError(err)
		}
		done <- found
	}()
	var found *listing
	select {
	case found = <-done:
	case <-ctx.Done():
		found = &listing{failure: fmt.Sprintf("the listing did not end within %s", time.Since(began).Round(time.Second))}
	}
	found.began = began
	found.ended = time.Now()
	return found
}

func (l *listing) fill(ctx context.Context, attempt *worker.Attempt, check *events.FileCheck) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the listing crashed: %v", cause)
		}
	}()
	resolver := files.NewResolver(attempt)
	defer resolver.Close()
	l.selection, err = newSelection(ctx, resolver, check)
	if err != nil {
		return err
	}
	scan, err := l.pattern.Scan(ctx, maxFiles)
	l.files = slices.DeleteFunc(scan.Matches, func(file location.Match) bool { return l.passesOver(file.Path) })
	l.folders = scan.Folders
	if errors.Is(err, errors.ErrUnsupported) {
		return errors.New("a web server's files cannot be listed")
	}
	if err != nil || len(l.files) > 0 || l.pattern.HasWildcards() {
		return err
	}
	if info, err := l.pattern.Literal().Stat(ctx); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder; for the files in it, end the path with /", l.pattern)
	}
	return nil
}

func newSelection(ctx context.Context, resolver *location.Resolver, check *events.FileCheck) (s selection, err error) {
	resolve := func(all ...events.WatchedFiles) (patterns []location.Pattern) {
		for _, watched := range all {
			if err == nil && placeOf(watched) == placeOf(check.Files) {
				var pattern location.Pattern
				pattern, err = resolver.Pattern(ctx, location.Address{Connection: watched.Connection, Path: watched.Path})
				patterns = append(patterns, pattern)
			}
		}
		return patterns
	}
	s.pattern = resolve(check.Files)[0]
	s.earlier = resolve(check.Earlier...)
	s.skip = check.Skip
	if s.skip != nil {
		s.formerly = resolve(s.skip.Watched...)
	}
	return s, err
}

// isWanted reports whether a file at that path would be in the listing.
func (s selection) isWanted(file string) bool { return s.pattern.Matches(file) && !s.passesOver(file) }

// concerns reports whether a change at that path can change the listing.
func (s selection) concerns(changed string) bool {
	return s.isWanted(changed) || s.pattern.Enters(changed)
}

// passesOver reports whether a file that the pattern matches is unfinished, or another trigger's.
func (s selection) passesOver(file string) bool {
	return tasks.IsUnfinished(s.pattern.Glob, file) || anyTakes(s.earlier, file)
}

func anyTakes(patterns []location.Pattern, file string) bool {
	return slices.ContainsFunc(patterns, func(p location.Pattern) bool { return p.Matches(file) && !tasks.IsUnfinished(p.Glob, file) })
}

// isExisting reports whether a file that is not in the ledger is to be skipped.
func (l *listing) isExisting(file location.Match) bool {
	if l.skip == nil || anyTakes(l.formerly, file.Path) {
		return false
	}
	// The first listing may come long after the deployment, as when the server was down.
	modified := file.Info.ModTime()
	cameSinceDeployment := modified.After(l.skip.DeployedAt) && !modified.After(l.ended)
	return !cameSinceDeployment
}

// answerListing lists a trigger's files for a run that is started by hand.
func answerListing(ctx context.Context, attempt *worker.Attempt, query *events.ListingQuery) (answer events.Listing, _ error) {
	ctx, cancel := context.WithTimeout(ctx, events.ListingTimeout)
	defer cancel()
	found := list(ctx, attempt, &events.FileCheck{Files: query.Files})
	if query.Name != "" {
		found.files = slices.DeleteFunc(found.files, func(file location.Match) bool { return !isNamed(file, query.Name) })
	}
	hasNamedFile := query.Name != "" && len(found.files) > 0
	if found.failure != "" && !hasNamedFile {
		return answer, errors.New(found.failure)
	}
	slices.SortFunc(found.files, oldestFirst)
	answer.Total = len(found.files)
	size := 0
	for _, file := range found.files {
		value, _ := template.ToJSON(file.Value()) // it holds only text and numbers
		size += len(value)
		if size > events.MaxFileBytes {
			break
		}
		answer.Files = append(answer.Files, value)
	}
	return answer, nil
}

// isNamed reports whether name is the file's URI, its path, or the last elements of that.
func isNamed(file location.Match, name string) bool {
	if strings.Contains(name, "://") {
		return file.URI() == name
	}
	name = path.Clean(name)
	before, isEnd := strings.CutSuffix(file.Path, name)
	return isEnd && (before == "" || strings.HasSuffix(before, "/"))
}
