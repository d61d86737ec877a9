// Package glob finds the files that a pattern matches, as a shell does. filepath.Glob
// would take a folder that it may not read for an empty one, and so lose its files.
package glob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

var (
	escaped = regexp.MustCompile(`(?s)\\(.)`)
	// The shell's negated class is [!a], and Go's is [^a].
	respellClasses = strings.NewReplacer(`\[`, `\[`, `\\`, `\\`, `[!`, `[^`)
)

// Plain returns a pattern without its backslashes.
func Plain(pattern string) string { return escaped.ReplaceAllString(pattern, "$1") }

// HasWildcards reports whether a pattern can match anything but Plain(pattern).
func HasWildcards(pattern string) bool {
	return strings.ContainsAny(escaped.ReplaceAllString(pattern, ""), "*?[")
}

// A File is a match, as it was when it was found.
type File struct {
	Path string
	fs.FileInfo
}

// Files returns the matches that are not folders, in the order of their names. More than limit is an
// error, and so is a malformed pattern, even while there is nothing to match it with.
func Files(ctx context.Context, pattern string, limit int) ([]File, error) {
	elements := strings.Split(respellClasses.Replace(pattern), "/")
	for _, element := range elements {
		// path.Match checks the whole of a pattern, and filepath.Match only as far as it gets.
		if _, err := path.Match(element, ""); err != nil {
			return nil, fault.Permanent(fmt.Errorf(`%q is not a pattern; write \[ for a bracket`, element))
		}
	}
	s, root := search{limit: limit}, "."
	if filepath.IsAbs(pattern) {
		root = "/"
	}
	err := s.follow(ctx, root, elements)
	return s.files, err
}

type search struct {
	files []File
	limit int
}

// follow matches the elements that are left of a pattern, below dir.
func (s *search) follow(ctx context.Context, dir string, elements []string) error {
	for len(elements) > 0 && !HasWildcards(elements[0]) {
		dir = filepath.Join(dir, Plain(elements[0]))
		elements = elements[1:]
	}
	if len(elements) == 0 {
		return s.add(dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unlessAbsent(err)
	}
	for _, entry := range entries {
		// A wildcard leaves out hidden names, under which uploads are often written.
		hidden := strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(elements[0], ".")
		if matches, _ := path.Match(elements[0], entry.Name()); matches && !hidden {
			if err := s.follow(ctx, filepath.Join(dir, entry.Name()), elements[1:]); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (s *search) add(name string) error {
	info, err := os.Stat(name)
	if err != nil || info.IsDir() {
		return unlessAbsent(err)
	}
	s.files = append(s.files, File{name, info})
	if len(s.files) > s.limit {
		return fault.Permanent(fmt.Errorf("more than %d files match", s.limit))
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
