package filetask

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// A destination is a task's `to`, and picks the name of each file that goes there.
type destination struct {
	location.File
	isFolder bool
	ifTaken  string
	// claimed has the paths that this attempt has picked.
	claimed map[string]bool
}

func destinationOf(ctx context.Context, resolver *location.Resolver, spec *tasks.FileTransfer) (*destination, error) {
	file, err := resolver.File(ctx, location.Address{Connection: spec.To.Connection, Path: spec.To.Path})
	if err != nil {
		return nil, fmt.Errorf("to: %w", err)
	}
	d := &destination{File: file, claimed: map[string]bool{}}
	d.isFolder = strings.HasSuffix(spec.To.Path, "/") || strings.HasSuffix(file.Path, "/") // the second is for a URL with a query
	d.ifTaken = cmp.Or(spec.IfTaken, tasks.FailIfTaken)
	if d.isFolder {
		d.ifTaken = cmp.Or(spec.IfTaken, tasks.KeepBoth)
	}
	return d, nil
}

// check refuses files that cannot all be kept, before any is touched.
func (d *destination) check(sources []location.File) error {
	if !d.isFolder && len(sources) > 1 {
		return permanent("to: %d files cannot all be named %s; for a folder, end it with /", len(sources), d.File)
	}
	byName := map[string]location.File{}
	for _, source := range sources {
		name := source.Name()
		if d.isFolder && (name == "/" || name == "." || name == "..") {
			return permanent("to: %s has no name of its own, so give one in place of the folder", source)
		}
		if other, isRepeated := byName[name]; isRepeated && d.ifTaken != tasks.KeepBoth {
			return permanent("%s and %s have the same name; `if_taken: keep_both` gives one of them another", other, source)
		}
		byName[name] = source
	}
	return nil
}

// whenTaken is what a write to a name from pick does, should that be taken.
func (d *destination) whenTaken() location.IfTaken {
	if d.ifTaken == tasks.ReplaceTaken {
		return location.Replace
	}
	return location.Refuse
}

// A target is where one file goes.
type target struct {
	location.File
	// existing is nil if the name is free.
	existing fs.FileInfo
	// isCopy says that the file which has the name will do in place of a new one.
	isCopy bool
}

// A judge reports whether a file that has a wanted name will do in place of a new one.
type judge func(existing location.Match) (bool, error)

// pick finds the name for a source that was last changed at that time, which may be zero.
func (d *destination) pick(ctx context.Context, source location.File, modified time.Time, isCopy judge) (target, error) {
	wanted := d.File
	if d.isFolder {
		wanted = d.Join(source.Name())
	}
	for number := 0; ; number++ {
		t := target{File: wanted}
		t.Path = otherName(wanted.Path, modified, number)
		if d.claimed[t.Path] {
			continue
		}
		isUsable, err := d.examine(ctx, &t, isCopy)
		if err != nil {
			return t, err
		}
		if isUsable {
			d.claimed[t.Path] = true
			return t, nil
		}
	}
}

// examine completes a target, and reports whether the file can go there.
func (d *destination) examine(ctx context.Context, t *target, isCopy judge) (bool, error) {
	info, err := t.Stat(ctx)
	mayOnlyUpload := errors.Is(err, fs.ErrPermission) && d.ifTaken == tasks.ReplaceTaken
	switch {
	case errors.Is(err, fs.ErrNotExist), mayOnlyUpload:
		return true, nil
	case err != nil:
		return false, fmt.Errorf("to: %w", err)
	case info.IsDir() && !d.isFolder:
		return false, permanent("to: %s is a folder; end it with /", t.File)
	}
	t.existing = info
	if !info.IsDir() {
		t.isCopy, err = isCopy(location.Match{File: t.File, Info: info})
	}
	switch {
	case err != nil || t.isCopy:
		return t.isCopy, err
	case d.ifTaken == tasks.FailIfTaken:
		return false, permanent("to: there is already a file %s; set if_taken to replace, or to keep_both", t.File)
	default:
		return d.ifTaken == tasks.ReplaceTaken, nil
	}
}

// otherName gives the names to try in turn: a.csv, a-20260102T030405Z.csv, a-20260102T030405Z-2.csv, and so on.
// With the file's own time in it, the second is nearly always free, and is the same in every attempt.
func otherName(name string, modified time.Time, number int) string {
	if number == 0 {
		return name
	}
	extension := path.Ext(name)
	if strings.EqualFold(extension, ".gz") {
		extension = path.Ext(strings.TrimSuffix(name, extension)) + extension
	}
	if extension == path.Base(name) {
		extension = ""
	}
	stem := strings.TrimSuffix(name, extension)
	if modified.IsZero() {
		return fmt.Sprintf("%s-%d%s", stem, number+1, extension)
	}
	stem += "-" + modified.UTC().Format("20060102T150405Z")
	if number == 1 {
		return stem + extension
	}
	return fmt.Sprintf("%s-%d%s", stem, number, extension)
}

// maxRaces is how often a file looks for another name, when other tasks take the one that it has picked.
const maxRaces = 10

// note ends a log line about a file that could not have its usual name.
func (d *destination) note(source, written location.File) string {
	if d.isFolder && written.Name() != source.Name() || !d.isFolder && written.Path != d.Path {
		return ", since its name was taken"
	}
	return ""
}
