// Package local is the location of the files on this machine, which plain paths and file:// URLs name.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// Driver serves plain paths and file:// URLs.
var Driver = location.Driver{Schemes: []string{"file"}, Open: open}

func open(_ context.Context, site location.Site) (location.Location, error) {
	address, err := url.Parse(site.URL)
	if err != nil || address.Host != "" && address.Host != "localhost" {
		return nil, fault.Permanent(fmt.Errorf("%s is not the start of a URL of an absolute path, such as file:///srv/sales.csv", site.URL))
	}
	return disk{}, nil
}

type disk struct{}

func (disk) URI(path string) string { return tasks.FileURI(path) }

func (disk) ConnectionID() string { return "" }

func (disk) Stat(_ context.Context, path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	return info, markMissing(err)
}

// markMissing counts a path below a file as one that does not exist.
func markMissing(err error) error {
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

func (disk) OpenFile(path string) (*os.File, error) {
	if err := requireFile(path, ""); err != nil { // opening a pipe would wait for a writer, whatever became of the task
		return nil, err
	}
	return os.Open(path)
}

// requireFile refuses all but a regular file, and one that is not of the version that is wanted, if any is.
func requireFile(path, version string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return location.NotAFile(path)
	}
	return location.CheckVersion(version, location.VersionOf(info))
}

func (d disk) Read(ctx context.Context, path string, consume func(location.Content) error) error {
	file, err := location.File{Location: d, Path: path}.Open(ctx, location.CopyOptions{})
	if err != nil {
		return err
	}
	defer file.Close()
	content := checkedReader{io.NewSectionReader(file, 0, file.Size()), file}
	return consume(location.Content{Reader: content, Size: file.Size(), Version: file.Version()})
}

// A checkedReader ends in an error if its file was written to meanwhile.
type checkedReader struct {
	content io.Reader
	file    *location.OpenFile
}

func (r checkedReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	if errors.Is(err, io.EOF) {
		return n, cmp.Or(r.file.CheckUnchanged(), err)
	}
	return n, err
}

func (disk) Write(ctx context.Context, path string, taken location.IfTaken, write func(io.Writer) error) error {
	return writeFile(path, taken, func(out io.Writer) error {
		if err := write(out); err != nil {
			return err
		}
		return context.Cause(ctx)
	})
}

func (d disk) Move(ctx context.Context, from, to string, options location.MoveOptions) error {
	if err := requireFile(from, options.Version); err != nil || from == to {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	err := rename(from, to, options.IfTaken)
	if errors.Is(err, syscall.EXDEV) { // the two are on different file systems
		source := location.File{Location: d, Path: from, Version: options.Version}
		return location.MoveByCopy(ctx, source, location.File{Location: d, Path: to}, options.IfTaken)
	}
	if err != nil {
		return err
	}
	return errors.Join(Sync(filepath.Dir(to)), Sync(filepath.Dir(from)))
}

func (disk) Remove(_ context.Context, path, version string) error {
	err := requireFile(path, version)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (disk) Close() error { return nil }
