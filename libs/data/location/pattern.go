package location

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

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

// HasWildcards reports whether the pattern can match any file but its Literal.
func (p Pattern) HasWildcards() bool { return tasks.LiteralPrefix(p.Glob) != p.Glob }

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
		return p.scanInOrder(ctx, limit)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	default:
		return nil, err
	}
}

// scanInOrder takes a folder that does not exist for an empty one.
func (p Pattern) scanInOrder(ctx context.Context, limit int) ([]Match, error) {
	scan, err := p.Scan(ctx, limit)
	if err != nil && !errors.Is(err, ErrNoFolder) {
		return nil, err
	}
	slices.SortFunc(scan.Matches, func(a, b Match) int {
		return slices.Compare(strings.Split(a.Path, "/"), strings.Split(b.Path, "/"))
	})
	return scan.Matches, nil
}
