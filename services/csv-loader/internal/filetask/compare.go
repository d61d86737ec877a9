package filetask

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// hasContent reports whether a file holds the same bytes as one that is open.
func hasContent(ctx context.Context, file location.Match, opened *location.OpenFile) (bool, error) {
	if file.Info.Size() != opened.Size() {
		return false, nil
	}
	own, other := sha256.New(), sha256.New()
	if _, err := io.Copy(own, io.NewSectionReader(opened, 0, opened.Size())); err != nil {
		return false, err
	}
	err := file.Read(ctx, func(content location.Content) error {
		other.Reset()
		_, err := io.Copy(other, content)
		return err
	})
	return err == nil && bytes.Equal(own.Sum(nil), other.Sum(nil)), err
}

// isSameFile reports whether two names lead to one file, as through a link, or two connections to one server.
// Where that is likely and cannot be seen, it puts a hidden file beside the second, and looks for it beside the first.
func isSameFile(ctx context.Context, a, b location.Match) (bool, error) {
	switch {
	case a.URI() == b.URI() && a.Location.ConnectionID() == b.Location.ConnectionID():
		return true, nil
	case a.IsLocal() && b.IsLocal():
		return os.SameFile(a.Info, b.Info), nil
	case a.Info.Size() != b.Info.Size() || a.Info.ModTime().Unix() != b.Info.ModTime().Unix():
		return false, nil
	}
	name := location.PartName()
	beside := func(file location.Match) location.File {
		return location.File{Location: file.Location, Path: path.Join(path.Dir(file.Path), name)}
	}
	if err := beside(b).Replace(ctx, func(io.Writer) error { return nil }); err != nil {
		return false, err
	}
	_, err := beside(a).Stat(ctx)
	isSeen := err == nil
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return isSeen, errors.Join(err, beside(b).Remove(ctx))
}
