package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// ErrNoFolder marks the error of a pattern whose first folder, the one before any wildcard, does not exist.
var ErrNoFolder = errors.New("there is no such folder")

// A Scan is what a pattern matched.
type Scan struct {
	// Matches has no folders, and is in no order.
	Matches []Match
	// Folders has the paths of those that were listed.
	Folders []string
}

// Scan goes on past a file or a folder that cannot be read, so it may return matches with its error, which is the first.
// With more than limit it returns none.
func (p Pattern) Scan(ctx context.Context, limit int) (Scan, error) {
	root, elements := p.split()
	for _, element := range elements {
		if !doublestar.ValidatePattern(element.glob) {
			return Scan{}, fault.Permanent(fmt.Errorf(`%q is not a pattern; write \[ for a bracket`, element.glob))
		}
	}
	s := scanner{ctx: ctx, limit: limit}
	folder := File{Location: p.Location, Path: root}
	err := s.list(folder, elements)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", folder, ErrNoFolder)
	}
	if len(s.Matches) > limit {
		return Scan{}, fault.Permanent(fmt.Errorf("more than %d files match", limit))
	}
	return s.Scan, cmp.Or(err, s.firstErr)
}

// Matches reports whether Scan would find a file at that path.
func (p Pattern) Matches(file string) bool {
	left, isOnTheWay := p.elementsAfter(file)
	return isOnTheWay && left == 0
}

// Enters reports whether Scan would look into a folder at that path, below the pattern's first.
func (p Pattern) Enters(folder string) bool {
	left, isOnTheWay := p.elementsAfter(folder)
	return isOnTheWay && left > 0
}

// elementsAfter counts the pattern's elements that are left once it has matched a path.
func (p Pattern) elementsAfter(matched string) (left int, isOnTheWay bool) {
	root, elements := p.split()
	below, isBelow := strings.CutPrefix(matched, childPrefix(root))
	if !isBelow {
		return 0, false
	}
	for name := range strings.SplitSeq(below, "/") {
		if len(elements) == 0 || !elements[0].matches(name) {
			return 0, false
		}
		elements = elements[1:]
	}
	return len(elements), true
}

// An element is the pattern of the names at one depth.
type element struct {
	glob string
	// prefix is what they all start with.
	prefix    string
	isLiteral bool
}

func (e element) matches(name string) bool {
	isHidden := e.prefix == "" && (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")) // the latter is an open workbook's lock
	return !isHidden && doublestar.MatchUnvalidated(e.glob, name)
}

// escapeBraces keeps the library from reading {a,b} as alternatives.
var escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`).Replace

// split returns the clean path of the pattern's first folder, and the elements below that.
func (p Pattern) split() (root string, elements []element) {
	root, _ = path.Split(tasks.LiteralPrefix(p.Glob))
	for glob := range strings.SplitSeq(escapeBraces(path.Clean(p.Glob[len(root):])), "/") {
		if glob == "**" { // it is one name, like *, and not any number of folders
			glob = "*"
		}
		prefix := tasks.LiteralPrefix(glob)
		elements = append(elements, element{glob: glob, prefix: unescape(prefix), isLiteral: prefix == glob})
	}
	return path.Clean(unescape(root)), elements
}

// childPrefix is what the paths in a clean folder start with.
func childPrefix(folder string) string {
	if folder == "." {
		return ""
	}
	return strings.TrimSuffix(folder, "/") + "/"
}

type scanner struct {
	Scan
	ctx      context.Context
	limit    int
	firstErr error
}

// list asks only for the names that could match, so a bucket is asked for sales-2026-*, and not for all of its folder.
func (s *scanner) list(folder File, elements []element) error {
	entries, err := folder.Location.List(s.ctx, folder.Path, elements[0].prefix)
	if err != nil {
		return folder.named(err)
	}
	s.Folders = append(s.Folders, folder.Path)
	if len(elements) == 1 {
		s.Matches = slices.Grow(s.Matches, min(len(entries), s.limit))
	}
	start := childPrefix(folder.Path)
	for _, entry := range entries {
		if len(s.Matches) > s.limit {
			break
		}
		if elements[0].matches(entry.Name()) {
			s.note(s.visit(File{Location: folder.Location, Path: start + entry.Name()}, entry, elements[1:]))
		}
	}
	return nil
}

// visit takes a file that the last element has matched, or enters a folder that an earlier one has.
// entry is nil for a name that was not listed.
func (s *scanner) visit(file File, entry fs.DirEntry, rest []element) (err error) {
	isKnown := entry != nil && entry.Type()&fs.ModeSymlink == 0
	isLast := len(rest) == 0
	switch {
	case isKnown && entry.IsDir() == isLast:
		return nil // a folder where a file is wanted, or the reverse
	case !isLast && rest[0].isLiteral:
		return s.visit(file.Join(rest[0].prefix), nil, rest[1:])
	case !isLast:
		return s.list(file, rest)
	}
	var info fs.FileInfo
	if isKnown {
		info, err = entry.Info()
	} else {
		info, err = file.Stat(s.ctx)
	}
	if err == nil && !info.IsDir() {
		s.Matches = append(s.Matches, Match{file, info})
	}
	return err
}

// note passes over what was removed meanwhile, or is a broken link.
func (s *scanner) note(err error) {
	if s.firstErr == nil && !errors.Is(err, fs.ErrNotExist) {
		s.firstErr = err
	}
}
