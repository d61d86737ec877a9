package location

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

// DefaultMaxBytes is the size limit of a file that is copied to disk.
const DefaultMaxBytes = 10_000_000_000

var (
	// ErrTooLarge marks the error of a file that is over its size limit.
	ErrTooLarge = fault.Permanent(errors.New("the file is over the limit"))
	// ErrWrittenTo marks the error of a file that may have been read in part, and so is worth reading again.
	ErrWrittenTo = errors.New("the file changed while it was read; write it under another name, and rename it when it is whole")
	// ErrCutOff marks the error of a download that ended too soon. The location may try it again.
	ErrCutOff = errors.New("the download was cut off")
)

// CopyOptions say how a file is copied to disk. All are optional.
type CopyOptions struct {
	// MaxBytes defaults to DefaultMaxBytes.
	MaxBytes int64
	// Progress is told of each change in the copy's size. The change is negative when the copy starts again.
	Progress func(change int64)
	// CheckWebAnswer refuses what a web server sent, if that is not the file: an error page, or a body that
	// ends too soon, for which it returns [ErrCutOff]. What counts as such depends on the file's format.
	CheckWebAnswer func(content *io.SectionReader, answer WebAnswer) error
}

// A Copy describes a complete copy of a file.
type Copy struct {
	// Name is the one that a web server suggested, or else the file's own.
	Name string
	Size int64
	// Version and WasDeleted are those of the [Content].
	Version    string
	WasDeleted bool
}

// CopyTo makes f's content the whole of target.
func (f File) CopyTo(ctx context.Context, target *os.File, options CopyOptions) (Copy, error) {
	c := copier{target: target, options: options}
	copied := Copy{Name: f.Name()}
	err := f.Read(ctx, func(content Content) error {
		copied.Version = content.Version
		if err := c.copy(ctx, content); err != nil {
			return err
		}
		copied.WasDeleted = content.WasDeleted != nil && content.WasDeleted()
		if content.Web == nil {
			return nil
		}
		copied.Name = cmp.Or(content.Web.FileName, f.Name())
		if options.CheckWebAnswer == nil {
			return nil
		}
		return options.CheckWebAnswer(io.NewSectionReader(target, 0, c.size), *content.Web)
	})
	copied.Size = c.size
	return copied, err
}

type copier struct {
	target  *os.File
	options CopyOptions
	size    int64
}

func (c *copier) copy(ctx context.Context, content Content) error {
	limit := cmp.Or(c.options.MaxBytes, DefaultMaxBytes)
	tooLarge := fmt.Errorf("%w of %d bytes", ErrTooLarge, limit)
	if content.Size > limit {
		return tooLarge
	}
	if err := c.target.Truncate(0); err != nil {
		return err
	}
	c.grow(-c.size)
	bufferSize := int64(128 << 10)
	if content.Size >= 0 {
		bufferSize = min(bufferSize, content.Size+1)
	}
	buffer := make([]byte, bufferSize)
	for ctx.Err() == nil {
		n, readErr := content.Read(buffer)
		if c.size+int64(n) > limit {
			return tooLarge
		}
		if _, err := c.target.WriteAt(buffer[:n], c.size); err != nil {
			return err
		}
		c.grow(int64(n))
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
	return context.Cause(ctx)
}

func (c *copier) grow(change int64) {
	c.size += change
	if c.options.Progress != nil {
		c.options.Progress(change)
	}
}

// An OpenFile can be read at any offset and any number of times, even if another file takes its name meanwhile.
type OpenFile struct {
	source     File
	file       *os.File
	opened     fs.FileInfo
	version    string
	wasDeleted bool
}

// Open opens a local file where it is. It copies any other to a temporary file, which has
// no name on disk, so that a process that is killed leaves nothing behind.
func (f File) Open(ctx context.Context, options CopyOptions) (*OpenFile, error) {
	file, copied, err := f.openOrCopy(ctx, options)
	if err != nil {
		return nil, err
	}
	version := copied.Version
	info, err := file.Stat()
	if err == nil && f.IsLocal() {
		version = VersionOf(info)
		err = f.named(CheckVersion(f.Version, version))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &OpenFile{source: f, file: file, opened: info, version: version, wasDeleted: copied.WasDeleted}, nil
}

// openOrCopy also describes the copy, if it made one.
func (f File) openOrCopy(ctx context.Context, options CopyOptions) (*os.File, Copy, error) {
	if local, isLocal := f.Location.(Local); isLocal {
		file, err := local.OpenFile(f.Path)
		return file, Copy{}, err
	}
	file, err := os.CreateTemp("", "sluice-download-")
	if err != nil {
		return nil, Copy{}, err
	}
	var copied Copy
	err = os.Remove(file.Name())
	if err == nil {
		copied, err = f.CopyTo(ctx, file, options)
	}
	if err != nil {
		return nil, Copy{}, errors.Join(err, file.Close())
	}
	return file, copied, nil
}

// Version is [VersionOf] the file when it was opened. It is empty for one at a web address.
func (o *OpenFile) Version() string { return o.version }

// WasDeleted reports whether the server deleted the file as it was fetched, so that this is its only copy.
func (o *OpenFile) WasDeleted() bool { return o.wasDeleted }

// Size is the file's size when it was opened.
func (o *OpenFile) Size() int64 { return o.opened.Size() }

// ReadAt implements [io.ReaderAt].
func (o *OpenFile) ReadAt(p []byte, offset int64) (int, error) { return o.file.ReadAt(p, offset) }

// CheckUnchanged refuses a file that was written to after it was opened, and so may have been read in part.
func (o *OpenFile) CheckUnchanged() error {
	now, err := o.file.Stat()
	if err != nil {
		return err
	}
	switch {
	case VersionOf(now) == VersionOf(o.opened):
		return nil
	case o.source.Version != "":
		return o.source.named(ErrChanged)
	default:
		return o.source.named(ErrWrittenTo)
	}
}

// Close closes the file, and frees a temporary copy.
func (o *OpenFile) Close() {
	_ = o.file.Close() // nothing that must last was written
}
