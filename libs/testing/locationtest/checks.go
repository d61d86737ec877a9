package locationtest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

var errTest = errors.New("the test's own error")

func readsWhatWasWritten(s suite) {
	for name, content := range map[string]string{
		"empty.csv":             "",
		"bytes.gz":              "\x1f\x8b\x00\xff\r\n",
		"large":                 strings.Repeat("0123456789", 100_000),
		"é [1]{a,b}#%20+?*.csv": "odd name",
	} {
		file := s.put("new/folder/"+name, content)
		s.wantContent(file, content)
		if file.Name() != name {
			s.Errorf("%q is named %q", name, file.Name())
		}
		if s.place.Address("").Connection == "" {
			byURI, err := s.resolver.File(s.Context(), location.Address{Path: file.URI()})
			s.check(err)
			s.wantContent(byURI, content)
		}
	}
}

func missingFile(s suite) {
	s.put("there.csv", "a")
	for _, path := range []string{"missing.csv", "missing/a.csv"} {
		_, err := s.read(s.file(path))
		if !errors.Is(err, fs.ErrNotExist) || fault.IsPermanent(err) || !strings.Contains(err.Error(), path) {
			s.Errorf("reading %s gives %v; want an error that names it, matches fs.ErrNotExist and may be retried", path, err)
		}
	}
}

func (s suite) copyToDisk(ctx context.Context, file location.File, options location.CopyOptions) error {
	target, err := os.Create(filepath.Join(s.TempDir(), "copy"))
	s.check(err)
	defer target.Close()
	_, err = file.CopyTo(ctx, target, options)
	return err
}

func sizeLimit(s suite) {
	file := s.put("a.csv", "12345")
	s.check(s.copyToDisk(s.Context(), file, location.CopyOptions{MaxBytes: 5}))
	if err := s.copyToDisk(s.Context(), file, location.CopyOptions{MaxBytes: 4}); !errors.Is(err, location.ErrTooLarge) {
		s.Errorf("got %v", err)
	}
}

func stoppedRead(s suite) {
	file := s.put("a.csv", strings.Repeat("0123456789", 100_000))
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	if err := s.copyToDisk(ctx, file, location.CopyOptions{Progress: func(int64) { stop() }}); !errors.Is(err, context.Canceled) {
		s.Errorf("got %v", err)
	}
}

func readerError(s suite) {
	file := s.put("a.csv", "a")
	if err := file.Location.Read(s.Context(), file.Path, func(location.Content) error { return errTest }); !errors.Is(err, errTest) {
		s.Errorf("got %v", err)
	}
}

func onlyReads(s suite) {
	ctx := s.Context()
	file := s.put("a.csv", "a")
	_, statErr := file.Stat(ctx)
	_, listErr := file.Location.List(ctx, file.Path, "")
	for method, err := range map[string]error{
		"Stat": statErr, "List": listErr, "Replace": file.Replace(ctx, writing("b")),
		"Move": file.Location.Move(ctx, file.Path, "b.csv", location.MoveOptions{}), "Remove": file.Remove(ctx),
	} {
		if !errors.Is(err, errors.ErrUnsupported) || !fault.IsPermanent(err) {
			s.Errorf("%s gives %v", method, err)
		}
	}
	s.wantContent(file, "a")
}

func stat(s suite) {
	info, err := s.put("in/a.csv", "abc").Stat(s.Context())
	s.check(err)
	if info.Name() != "a.csv" || info.Size() != 3 || !info.Mode().IsRegular() || time.Since(info.ModTime()).Abs() > time.Hour {
		s.Errorf("the file is %s", fs.FormatFileInfo(info))
	}
	for _, folder := range []string{"in", "in/"} {
		if info, err := s.file(folder).Stat(s.Context()); err != nil || !info.IsDir() {
			s.Errorf("%s is %v, %v", folder, info, err)
		}
	}
	for _, missing := range []string{"i", "in/a", "out/", "in/a.csv/b"} {
		if _, err := s.file(missing).Stat(s.Context()); !errors.Is(err, fs.ErrNotExist) {
			s.Errorf("%s gives %v", missing, err)
		}
	}
}

func list(s suite) {
	for _, path := range []string{"in/ab.csv", "in/b.csv", "in/.c.csv", "in/archive/d.csv", "input.csv"} {
		s.put(path, "a")
	}
	s.wantListing("in", "", ".c.csv ab.csv archive/ b.csv")
	s.wantListing("in/", "a", "ab.csv archive/")
	s.wantListing("missing", "", "")
}

func patterns(s suite) {
	for _, path := range []string{"b.csv", "a.csv", ".c.csv", "[!a]*.txt", "{a,b}.tsv", "[d].dat", "d.dat", "x.csv/e.csv", "x.csv/deep/f.csv", ".y/g.csv"} {
		s.put(path, "abc")
	}
	folder := s.file("")
	for glob, want := range map[string]string{
		"a.csv":         "a.csv",
		"*.csv":         "a.csv b.csv",
		"[!a]*.cs?":     "b.csv",
		".*":            ".c.csv",
		`\[!a]\**`:      "[!a]*.txt",
		"{a,b}.*":       "{a,b}.tsv",
		"[d].dat":       "[d].dat",
		"*/*.csv":       "e.csv",
		"**/*.csv":      "e.csv",
		"x*/deep/f.csv": "f.csv",
		"x.csv":         "",
		"missing.csv":   "",
		"missing/*":     "",
		"a.csv/*":       "",
		"missing/*[a":   `"*[a" is not a pattern; write \[ for a bracket`,
		"*":             "more than 2 files match",
	} {
		pattern := location.Pattern{Location: folder.Location, Glob: path.Join(tasks.EscapeWildcards(folder.Path), glob)}
		matches, err := pattern.Find(s.Context(), 2)
		var names []string
		for _, match := range matches {
			names = append(names, match.Name())
			s.wantContent(match.File, "abc")
			if match.Info.Size() != 3 {
				s.Errorf("%s: %s has %d bytes", glob, match, match.Info.Size())
			}
		}
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			s.Errorf("%s: got %s, want %s", glob, got, want)
		}
	}
}

func replace(s suite) {
	file := s.put("out/a.csv", "old")
	half := writing(strings.Repeat("0123456789", 100_000))
	err := file.Replace(s.Context(), func(out io.Writer) error {
		s.check(half(out))
		s.wantContent(file, "old")
		return errTest
	})
	if !errors.Is(err, errTest) {
		s.Errorf("a write that fails gives %v", err)
	}
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	err = file.Replace(ctx, func(out io.Writer) error {
		defer stop()
		return half(out)
	})
	if err == nil {
		s.Error("a write that was stopped succeeded")
	}
	s.wantContent(file, "old")
	s.wantListing("out", "", "a.csv")

	s.check(file.Replace(s.Context(), writing("n")))
	s.wantContent(file, "n")
	s.wantListing("out", "", "a.csv")
}

func overlappingWrites(s suite) {
	first := s.file("a.csv")
	s.check(first.Replace(s.Context(), func(out io.Writer) error {
		s.put("b.csv", "second")
		return writing("first")(out)
	}))
	s.wantContent(first, "first")
	s.wantContent(s.file("b.csv"), "second")
}

func move(s suite) {
	moveFile := func(from, to location.File) error { return location.MoveFile(s.Context(), from, to, location.Replace) }
	done := s.file("done/new/a +%.csv")
	for _, content := range []string{"first", "second"} {
		s.check(moveFile(s.put("in/a +%.csv", content), done))
		s.wantContent(done, content)
		s.wantListing("in", "", "")
	}
	s.check(moveFile(done, done))
	if err := moveFile(s.file("in/missing.csv"), done); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("moving a missing file gives %v", err)
	}
	if err := moveFile(s.file("done"), s.file("elsewhere")); !fault.IsPermanent(err) {
		s.Errorf("moving a folder gives %v", err)
	}
	s.wantContent(done, "second")

	s.check(location.MoveByCopy(s.Context(), done, s.file("copied.csv"), location.Refuse))
	s.wantContent(s.file("copied.csv"), "second")
	s.wantListing("done/new", "", "")
}

func remove(s suite) {
	s.put("ab", "b")
	file := s.put("a", "a")
	s.check(file.Remove(s.Context()))
	s.check(file.Remove(s.Context()))
	s.wantListing("", "", "ab")
}

func takenName(s suite) {
	ctx := s.Context()
	old, file := s.put("done/a.csv", "old"), s.put("in/a.csv", "new")
	for what, err := range map[string]error{
		"a write":        old.Write(ctx, location.Refuse, writing("new")),
		"a move":         location.MoveFile(ctx, file, old, location.Refuse),
		"a move by copy": location.MoveByCopy(ctx, file, old, location.Refuse),
	} {
		if !errors.Is(err, fs.ErrExist) {
			s.Errorf("%s gives %v", what, err)
		}
	}
	raced := s.file("done/b.csv")
	err := raced.Write(ctx, location.Refuse, func(out io.Writer) error {
		s.put("done/b.csv", "first")
		return writing("second")(out)
	})
	if !errors.Is(err, fs.ErrExist) {
		s.Errorf("a write whose name is taken meanwhile gives %v", err)
	}
	s.wantContent(raced, "first")
	s.wantContent(old, "old")
	s.wantContent(file, "new")
	s.wantListing("done", "", "a.csv b.csv")
}

func versions(s suite) {
	ctx := s.Context()
	file := s.put("in/a.csv", "old")
	matches, err := s.file("in").Contents().Find(ctx, 1)
	s.check(err)
	file.Version = location.VersionOf(matches[0].Info)
	s.wantContent(file, "old") // so a listing and a read agree
	info, err := file.Stat(ctx)
	s.check(err)
	s.check(file.CheckVersion(info))

	newer := s.put("in/a.csv", "newer")
	_, readErr := s.read(file)
	_, copyErr := location.CopyFile(ctx, file, s.file("done/a.csv"), location.Refuse)
	moveErr := location.MoveFile(ctx, file, s.file("done/a.csv"), location.Refuse)
	for what, err := range map[string]error{"a read": readErr, "a copy": copyErr, "a move": moveErr, "a removal": file.Remove(ctx)} {
		if !errors.Is(err, location.ErrChanged) || !strings.Contains(err.Error(), "a.csv") {
			s.Errorf("%s gives %v", what, err)
		}
	}
	s.wantContent(newer, "newer")
	s.wantListing("done", "", "")

	info, err = newer.Stat(ctx)
	s.check(err)
	newer.Version = location.VersionOf(info)
	s.check(location.MoveFile(ctx, newer, s.file("done/a.csv"), location.Refuse))
	s.wantListing("in", "", "")
}
