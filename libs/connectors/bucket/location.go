package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/artifact"
)

// A Location is a path on this machine, or a blob URL.
type Location string

func (l Location) isURL() bool { return strings.Contains(string(l), "://") }

// url is nil for a path, and for a URL that Open refuses.
func (l Location) url() *url.URL {
	if address, err := url.Parse(string(l)); l.isURL() && err == nil {
		return address
	}
	return nil
}

// Name is the file's own, without its folder.
func (l Location) Name() string {
	if address := l.url(); address != nil {
		return path.Base(address.Path)
	}
	return filepath.Base(string(l))
}

// Join names a file in a folder.
func (l Location) Join(name string) Location {
	if address := l.url(); address != nil {
		address.Path = strings.TrimSuffix(address.Path, "/") + "/" + name
		address.RawPath = ""
		return Location(address.String())
	}
	return Location(filepath.Join(string(l), name))
}

// Check refuses a URL that can name no folder. It sends nothing.
func (l Location) Check(ctx context.Context) error {
	if !l.isURL() {
		return nil
	}
	b, err := openFolder(ctx, string(l))
	if err == nil {
		b.Close()
	}
	return err
}

// with calls use on the bucket of a file's URL.
func (l Location) with(ctx context.Context, use func(*Bucket) error) error {
	b, err := Open(ctx, string(l))
	if err != nil {
		return err
	}
	defer b.Close()
	err = use(b)
	if errors.Is(err, fs.ErrNotExist) || gcerrors.Code(err) == gcerrors.NotFound {
		return fmt.Errorf("%s: %w", l, fs.ErrNotExist)
	}
	return err
}

// Describe gives a file's name, size and URI. The error for one that is missing is [fs.ErrNotExist].
func (l Location) Describe(ctx context.Context) (file tasks.File, _ error) {
	file.Name, file.URI = l.Name(), string(l)
	if l.isURL() {
		err := l.with(ctx, func(b *Bucket) error {
			attributes, err := b.store.Attributes(ctx, b.Key)
			if err == nil {
				file.Size = attributes.Size
			}
			return err
		})
		return file, err
	}
	info, err := os.Stat(string(l))
	if err != nil {
		return file, err
	} else if !info.Mode().IsRegular() {
		return file, fault.Permanent(fmt.Errorf("%s is a folder, pipe or device, not a file", l))
	}
	whole, err := filepath.Abs(string(l))
	file.Size, file.URI = info.Size(), tasks.FileURI(whole)
	return file, err
}

// Open opens a file, or else a copy of an object, which is gone once it is closed.
func (l Location) Open(ctx context.Context) (*os.File, error) {
	if !l.isURL() {
		// Opening a pipe would wait for a writer, whatever became of the task.
		if _, err := l.Describe(ctx); err != nil {
			return nil, err
		}
		return os.Open(string(l))
	}
	file, err := os.CreateTemp("", "sluice-download-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		err = l.with(ctx, func(b *Bucket) error { return b.store.Download(ctx, b.Key, file, artifact.QuietRead) })
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Replace writes a file, which changes only if write succeeds.
func (l Location) Replace(ctx context.Context, write func(io.Writer) error) error {
	if !l.isURL() {
		return artifact.ReplaceFile(string(l), write)
	}
	return l.with(ctx, func(b *Bucket) error { return b.Replace(ctx, write) })
}

// Remove does not mind that there is no such file.
func (l Location) Remove(ctx context.Context) (err error) {
	if l.isURL() {
		err = l.with(ctx, func(b *Bucket) error { return b.store.Delete(ctx, b.Key) })
	} else {
		err = os.Remove(string(l))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Files lists, in order, the names of those that are in a folder itself.
func (l Location) Files(ctx context.Context) (names []string, _ error) {
	if !l.isURL() {
		entries, err := os.ReadDir(string(l))
		for _, entry := range entries {
			if !entry.IsDir() {
				names = append(names, entry.Name())
			}
		}
		return names, err
	}
	b, err := openFolder(ctx, string(l.Join("")))
	if err != nil {
		return nil, err
	}
	defer b.Close()
	for objects := b.store.List(&blob.ListOptions{Prefix: b.Key, Delimiter: "/"}); ; {
		switch object, err := objects.Next(ctx); {
		case errors.Is(err, io.EOF):
			return names, nil
		case err != nil:
			return nil, err
		case !strings.HasSuffix(object.Key, "/"):
			names = append(names, path.Base(object.Key))
		}
	}
}
