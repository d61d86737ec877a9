package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/archive"
	"github.com/sluice-workflows/sluice/libs/data/format"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// Find returns the files that patterns name or match, each once. A pattern that matches nothing is an error.
func Find(ctx context.Context, resolver *location.Resolver, patterns []tasks.Pattern) ([]location.File, error) {
	if len(patterns) == 0 {
		return nil, fault.Permanent(errors.New("the list of files is empty; skip the load with `if`"))
	}
	var files []location.File
	seen := map[location.File]bool{}
	for _, pattern := range patterns {
		found, err := findOne(ctx, resolver, pattern)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			if !seen[file] {
				seen[file] = true
				files = append(files, file)
			}
		}
		if len(files) > location.MaxFiles {
			return nil, location.ErrTooManyFiles
		}
	}
	return files, nil
}

func findOne(ctx context.Context, resolver *location.Resolver, written tasks.Pattern) ([]location.File, error) {
	pattern, err := resolver.Pattern(ctx, location.Address(written))
	if err != nil {
		return nil, err
	}
	if !pattern.HasWildcards() {
		return []location.File{pattern.FileAt(location.Address(written))}, nil // opening it shows whether it exists
	}
	matches, err := pattern.Find(ctx, location.MaxFiles)
	if err != nil {
		return nil, err
	}
	if len(matches) == 0 {
		return nil, noMatchError{pattern.String()}
	}
	files := make([]location.File, len(matches))
	for i, match := range matches {
		files[i] = match.File
	}
	return files, nil
}

// noMatchError is an [fs.ErrNotExist].
type noMatchError struct{ pattern string }

func (e noMatchError) Error() string { return "no file matches " + e.pattern }
func (e noMatchError) Unwrap() error { return fs.ErrNotExist }

// A Source is the open files that one table is read from.
type Source struct {
	format        *format.Format
	opened        []*location.OpenFile
	members       []archive.File
	membersChosen bool
	size          int64
	bytesRead     atomic.Int64
}

// OpenOptions are optional.
type OpenOptions struct {
	// Member is a pattern for the members of a zip. By default they go by the format's extensions.
	Member string
	// Progress is told how many bytes have been downloaded so far.
	Progress func(downloaded int64)
	// Keep is given each file that its server deleted as it was fetched.
	Keep func(ctx context.Context, file location.File, content io.Reader) error
}

// Open opens every file, or none, and unpacks the archives among them. Reading them fails once ctx has ended.
// A remote file is copied to disk first, because a format may read it twice or out of order.
func Open(ctx context.Context, f *format.Format, files []location.File, options OpenOptions) (*Source, error) {
	copying := location.CopyOptions{CheckWebAnswer: f.CheckWebAnswer}
	if options.Progress != nil {
		var downloaded int64
		copying.Progress = func(change int64) {
			downloaded += change
			options.Progress(downloaded)
		}
	}
	s := &Source{format: f, membersChosen: options.Member != ""}
	for _, file := range files {
		if err := s.add(ctx, file, copying, options); err != nil {
			s.Close()
			return nil, markArchiveFault(err)
		}
	}
	return s, nil
}

// markArchiveFault keeps a damaged archive from being retried.
func markArchiveFault(err error) error {
	if errors.As(err, new(*archive.Error)) {
		return fault.Permanent(err)
	}
	return err
}

func (s *Source) add(ctx context.Context, file location.File, copying location.CopyOptions, options OpenOptions) error {
	opened, err := file.Open(ctx, copying)
	if err != nil {
		return err
	}
	s.opened = append(s.opened, opened)
	s.size += opened.Size()
	if opened.WasDeleted() && options.Keep != nil {
		if err := options.Keep(ctx, file, io.NewSectionReader(opened, 0, opened.Size())); err != nil {
			return fmt.Errorf("the server deleted %s as it was fetched, and no copy could be kept: %w", file, err)
		}
	}
	content := io.NewSectionReader(meteredFile{ctx, opened, &s.bytesRead}, 0, opened.Size())
	unpacked, err := archive.Unpack(file.String(), content, archive.Selection{Extensions: s.format.Extensions, Pattern: options.Member})
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	for _, member := range unpacked {
		member.ShortName = file.Name()
		if inner, isMember := strings.CutPrefix(member.Name, file.String()+": "); isMember {
			member.ShortName += "/" + inner
		}
		s.members = append(s.members, member)
	}
	if len(s.members) > location.MaxFiles {
		return location.ErrTooManyFiles
	}
	return nil
}

// Members lists the files to read: those of each archive, and those that are not packed.
func (s *Source) Members() []archive.File { return slices.Clone(s.members) }

// Keep leaves out all members but those with these indexes. At least one must remain for Read.
func (s *Source) Keep(indexes []int) {
	kept := make([]archive.File, len(indexes))
	for i, index := range indexes {
		kept[i] = s.members[index]
	}
	s.members = kept
}

// Read is [format.Format.Read]. It fails if a file was written to after it was opened.
func (s *Source) Read(reader format.Reader, options format.Options, use func(*format.Union) error) error {
	options.MixedMembers = s.membersChosen
	err := s.format.Read(reader, s.members, options, func(union *format.Union) error {
		s.bytesRead.Store(0)
		return use(union)
	})
	return s.Explain(err)
}

// Explain returns the error of reading the members, which may be nil. It gives another if a file
// has been written to, since half a row is a fault that the finished file will not have.
func (s *Source) Explain(err error) error {
	for _, file := range s.opened {
		if err := file.CheckUnchanged(); err != nil {
			return err
		}
	}
	return markArchiveFault(err)
}

// Progress returns how many bytes the rows so far have taken, and how many the files have on disk.
func (s *Source) Progress() (read, total int64) { return min(s.bytesRead.Load(), s.size), s.size }

// Close closes the files.
func (s *Source) Close() {
	for _, file := range s.opened {
		file.Close()
	}
}

// A meteredFile counts what is read from it, and fails once its context has ended.
type meteredFile struct {
	ctx   context.Context
	file  io.ReaderAt
	count *atomic.Int64
}

func (m meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := context.Cause(m.ctx); err != nil {
		return 0, err
	}
	n, err := m.file.ReadAt(p, offset)
	m.count.Add(int64(n))
	return n, err
}
