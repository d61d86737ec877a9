package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/template"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

// MaxFiles is how many files one task may read.
const MaxFiles = 10_000

// ErrTooManyFiles says that there are more than MaxFiles.
var ErrTooManyFiles = fault.Permanent(fmt.Errorf("there are more than %d files", MaxFiles))

// A Pattern matches files of a location, as a shell does. Its wildcards are *, ? and [a-z]. They match within
// one name, and leave out names that start with a dot, under which uploads are often written.
// A backslash makes the next character plain.
type Pattern struct {
	Location Location
	Glob     string
}

// A Match is a file as it was when it was found.
type Match struct {
	File
	Info fs.FileInfo
}

// Value is the file as outputs and events show it.
func (m Match) Value() *template.Dict { return m.Describe(m.Info).Value() }

// unescape returns a glob without its backslashes.
func unescape(glob string) string {
	plain := make([]byte, 0, len(glob))
	for i := 0; i < len(glob); i++ {
		if glob[i] == '\\' && i+1 < len(glob) {
			i++
		}
		plain = append(plain, glob[i])
	}
	return string(plain)
}

// literalPrefix returns the part of a glob before its first wildcard.
func literalPrefix(glob string) string {
	for i := 0; i < len(glob); i++ {
		switch glob[i] {
		case '\\':
			i++
		case '*', '?', '[':
			return glob[:i]
		}
	}
	return glob
}

// HasWildcards reports whether the pattern can match any file but its Literal.
func (p Pattern) HasWildcards() bool { return literalPrefix(p.Glob) != p.Glob }

// Literal is the file whose path reads as the pattern does.
func (p Pattern) Literal() File { return File{Location: p.Location, Path: unescape(p.Glob)} }

// String names the pattern in a message.
func (p Pattern) String() string { return strings.ReplaceAll(p.Literal().String(), "%2A", "*") }

// Contents is the pattern of the files directly in the folder f.
func (f File) Contents() Pattern {
	return Pattern{f.Location, path.Join(tasks.EscapeWildcards(f.Path), "*")}
}

// Find returns the matches that are not folders, in the order of their names. More than limit is an error.
// So is a folder that cannot be read, and a malformed pattern, even while there is nothing to match it with.
func (p Pattern) Find(ctx context.Context, limit int) ([]Match, error) {
	// A file that has the very name wins, since people put brackets in names.
	info, err := p.Literal().Stat(ctx)
	switch {
	case err == nil && !info.IsDir():
		return []Match{{p.Literal(), info}}, nil
	case p.HasWildcards():
		return p.walk(ctx, limit)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	default:
		return nil, err
	}
}

// escapeBraces keeps the library from reading {a,b} as alternatives.
var escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, `{`, `\{`, `}`, `\}`).Replace

func (p Pattern) walk(ctx context.Context, limit int) ([]Match, error) {
	root, _ := path.Split(literalPrefix(p.Glob))
	elements := strings.Split(escapeBraces(path.Clean(p.Glob[len(root):])), "/")
	for i, element := range elements {
		if !doublestar.ValidatePattern(element) {
			return nil, fault.Permanent(fmt.Errorf(`%q is not a pattern; write \[ for a bracket`, element))
		}
		if element == "**" { // it is one name, like *, and not any number of folders
			elements[i] = "*"
		}
	}
	tree := patternFS{ctx: ctx, root: File{Location: p.Location, Path: unescape(root)}, elements: elements}
	var matches []Match
	collect := func(name string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err = tree.Stat(name)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // it was removed meanwhile, or is a broken link
			return nil
		case err != nil:
			return err
		case len(matches) == limit:
			return fault.Permanent(fmt.Errorf("more than %d files match", limit))
		}
		matches = append(matches, Match{tree.root.Join(name), info})
		return nil
	}
	err := doublestar.GlobWalk(tree, strings.Join(elements, "/"), collect, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	return matches, err
}

// A patternFS shows the glob library only the names that a pattern could match.
// So a bucket is asked for sales-2026-*, and not for the whole of its folder.
type patternFS struct {
	ctx  context.Context
	root File
	// elements has the pattern of the names at each depth below root.
	elements []string
}

// Open is never called by the library, which has Stat and ReadDir.
func (t patternFS) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (t patternFS) Stat(name string) (fs.FileInfo, error) { return t.root.Join(name).Stat(t.ctx) }

func (t patternFS) ReadDir(name string) ([]fs.DirEntry, error) {
	depth := 0
	if name != "." {
		depth = strings.Count(name, "/") + 1
	}
	prefix := unescape(literalPrefix(t.elements[depth]))
	folder := t.root.Join(name)
	entries, err := folder.Location.List(t.ctx, folder.Path, prefix)
	if err != nil {
		return nil, folder.named(err)
	}
	if prefix == "" {
		entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") })
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}
