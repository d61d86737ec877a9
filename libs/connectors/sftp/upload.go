package sftp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/pkg/sftp"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

// uploadBufferSize is how much is sent at once, in requests that do not wait for each other.
const uploadBufferSize = 2 << 20

// Write uploads under a hidden name, and renames the file once it is whole.
func (v *server) Write(ctx context.Context, name string, taken location.IfTaken, write func(io.Writer) error) error {
	s, err := v.session(ctx)
	if err != nil {
		return err
	}
	name = remote(name)
	old, err := s.stat(ctx, name)
	if err != nil {
		old = nil // a login that may only upload is told nothing
	}
	if old != nil && !old.Mode().IsRegular() {
		return location.NotAFile(name)
	}
	part := path.Join(path.Dir(name), location.PartName())
	err = s.upload(ctx, part, old, write)
	if err == nil {
		err = s.rename(ctx, part, name, taken)
	}
	if err != nil {
		v.removePart(ctx, part)
	}
	return err
}

// removePart connects again if it must, since a lost connection is the usual reason that a part is left.
func (v *server) removePart(ctx context.Context, part string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if s, err := v.session(ctx); err == nil {
		_ = s.remove(ctx, part) // the task reports why the upload failed
	}
}

// upload makes a new file. It gives that the permissions of old, if there is one.
func (s *session) upload(ctx context.Context, name string, old fs.FileInfo, write func(io.Writer) error) error {
	var file *sftp.File
	err := s.inFolderOf(ctx, name, func() (err error) {
		file, err = ask(ctx, s, func() (*sftp.File, error) { return s.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC) })
		return err
	})
	if err != nil {
		return err
	}
	if old != nil {
		s.tidy(ctx, func() error { return file.Chmod(old.Mode().Perm()) }) // many servers have no permissions to set
	}
	out := bufio.NewWriterSize(remoteWriter{ctx, s, file}, uploadBufferSize)
	err = write(out)
	if err == nil {
		err = out.Flush()
	}
	if _, canSync := s.HasExtension("fsync@openssh.com"); err == nil && canSync {
		err = s.do(ctx, file.Sync)
	}
	if err != nil {
		s.tidy(ctx, file.Close)
		return err
	}
	return s.do(ctx, file.Close)
}

// inFolderOf makes the folders above a file if create finds them missing, and then calls that again.
func (s *session) inFolderOf(ctx context.Context, name string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.do(ctx, func() error { return s.MkdirAll(path.Dir(name)) }); err != nil {
		return err
	}
	return create()
}

// A remoteWriter stops with its task.
type remoteWriter struct {
	ctx     context.Context
	session *session
	file    *sftp.File
}

func (w remoteWriter) Write(p []byte) (int, error) {
	return ask(w.ctx, w.session, func() (int, error) { return w.file.Write(p) })
}
