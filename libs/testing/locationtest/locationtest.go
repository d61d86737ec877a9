// Package locationtest is the contract suite that every [location.Driver] passes.
package locationtest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// A Place is an empty folder that a driver serves.
type Place struct {
	Driver location.Driver
	// Address returns the address of a path below the folder. For a URL, it must percent-encode the path.
	Address func(path string) location.Address
	// Connection is the one that the addresses name, if they do.
	Connection connection.Connection
	// Put is for a place that can only be read: it stores a file by other means.
	Put func(path, content string)
}

// Run checks a driver. One whose place has Put must refuse all but reading.
func Run(t *testing.T, place Place) {
	checks := map[string]func(suite){
		"a file is read as it was written": readsWhatWasWritten,
		"a missing file says so":           missingFile,
		"a file over the limit is refused": sizeLimit,
		"a stopped task reads no further":  stoppedRead,
		"a reader's error comes back":      readerError,
	}
	if place.Put != nil {
		checks["all but reading is refused"] = onlyReads
	} else {
		checks["files and folders are described"] = stat
		checks["a folder is listed"] = list
		checks["patterns match as in a shell"] = patterns
		checks["a file is replaced whole or not at all"] = replace
		checks["two files are written at once"] = overlappingWrites
		checks["a file is moved"] = move
		checks["a file is removed"] = remove
		checks["a name that is taken is refused"] = takenName
		checks["a file that was replaced is left alone"] = versions
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			lookup := func(context.Context, string) (connection.Connection, error) { return place.Connection, nil }
			resolver := &location.Resolver{Drivers: []location.Driver{place.Driver}, Lookup: lookup, Log: Log{t}}
			defer resolver.Close()
			check(suite{T: t, place: place, resolver: resolver, folder: strings.ReplaceAll(name, " ", "-") + "/"})
		})
	}
}

// A Log is a [location.Log] that writes to a test's.
type Log struct{ T *testing.T }

// Printf logs a line.
func (l Log) Printf(format string, args ...any) { l.T.Logf(format, args...) }

// Hide does nothing.
func (Log) Hide(...string) {}

// Conceal does nothing.
func (Log) Conceal(...string) {}

// RedactData returns text as it is.
func (Log) RedactData(text string) string { return text }

// KeepOutOfOutput does nothing.
func (Log) KeepOutOfOutput(...string) {}

// Redact changes nothing.
func (Log) Redact(text string) string { return text }

// Waiting does nothing.
func (Log) Waiting(string) {}

// DoneWaiting does nothing.
func (Log) DoneWaiting() {}

// A suite is one check, in a folder of its own.
type suite struct {
	*testing.T
	place    Place
	resolver *location.Resolver
	folder   string
}

func (s suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) file(path string) location.File {
	s.Helper()
	file, err := s.resolver.File(s.Context(), s.place.Address(s.folder+path))
	s.check(err)
	return file
}

func writing(content string) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := io.WriteString(out, content)
		return err
	}
}

func (s suite) put(path, content string) location.File {
	s.Helper()
	if s.place.Put != nil {
		s.place.Put(s.folder+path, content)
	} else {
		s.check(s.file(path).Replace(s.Context(), writing(content)))
	}
	return s.file(path)
}

func (s suite) read(file location.File) (string, error) {
	opened, err := file.Open(s.Context(), location.CopyOptions{})
	if err != nil {
		return "", err
	}
	defer opened.Close()
	content, err := io.ReadAll(io.NewSectionReader(opened, 0, opened.Size()))
	return string(content), err
}

func (s suite) wantContent(file location.File, want string) {
	s.Helper()
	if got, err := s.read(file); err != nil || got != want {
		s.Errorf("%s holds %.40q (%v), want %.40q", file, got, err, want)
	}
}

// wantListing compares the names in a folder, between spaces. A folder's ends in a slash.
func (s suite) wantListing(path, prefix, want string) {
	s.Helper()
	folder := s.file(path)
	entries, err := folder.Location.List(s.Context(), folder.Path, prefix)
	if !errors.Is(err, fs.ErrNotExist) {
		s.check(err)
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name()+"/")
		} else {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	if got := strings.Join(names, " "); got != want {
		s.Errorf("%s lists %q for the prefix %q, want %q", folder, got, prefix, want)
	}
}
