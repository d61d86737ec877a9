package sftp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/pkg/sftp"

	"github.com/sluice-workflows/sluice/libs/data/location"
)

func (v *server) Move(ctx context.Context, from, to string, options location.MoveOptions) error {
	s, err := v.session(ctx)
	if err != nil {
		return err
	}
	from = remote(from)
	to = remote(to)
	if _, err := s.statFile(ctx, from, options.Version); err != nil || from == to {
		return err
	}
	if _, err := s.stat(ctx, path.Dir(to)); errors.Is(err, fs.ErrNotExist) {
		if err := s.do(ctx, func() error { return s.MkdirAll(path.Dir(to)) }); err != nil {
			return err
		}
	}
	err = s.rename(ctx, from, to, options.IfTaken)
	if errors.As(err, new(*sftp.StatusError)) { // it gives no reason, as between two of its file systems
		source := location.File{Location: v, Path: from, Version: options.Version}
		return location.MoveByCopy(ctx, source, location.File{Location: v, Path: to}, options.IfTaken)
	}
	return err
}

// rename looks first, since a plain rename to a name that is taken overwrites on some servers, and fails on others.
func (s *session) rename(ctx context.Context, from, to string, taken location.IfTaken) error {
	_, hasPosixRename := s.HasExtension("posix-rename@openssh.com")
	if taken == location.Replace && hasPosixRename {
		err := s.do(ctx, func() error { return s.PosixRename(from, to) })
		if refusal, ok := errors.AsType[*sftp.StatusError](err); !ok || refusal.FxCode() != sftp.ErrSSHFxOpUnsupported {
			return err
		}
	}
	_, err := s.stat(ctx, to)
	switch {
	case err == nil && taken == location.Replace:
		return s.renameOver(ctx, from, to)
	case err == nil:
		return fs.ErrExist
	case !errors.Is(err, fs.ErrNotExist) && taken == location.Refuse:
		return fmt.Errorf("cannot tell whether the name is taken: %w", err)
	}
	err = s.plainRename(ctx, from, to)
	if !errors.As(err, new(*sftp.StatusError)) {
		return err
	}
	if _, statErr := s.stat(ctx, to); statErr == nil { // it was taken meanwhile
		return fs.ErrExist
	}
	return err
}

func (s *session) plainRename(ctx context.Context, from, to string) error {
	return s.do(ctx, func() error { return s.Rename(from, to) })
}

// renameOver replaces a file on a server that cannot do so in one step. The old one is kept until the new one has its name.
func (s *session) renameOver(ctx context.Context, from, to string) error {
	if _, err := s.statFile(ctx, to, ""); err != nil {
		return err
	}
	aside := path.Join(path.Dir(to), location.PartName())
	return s.do(ctx, func() error { // one call, so that a task which is stopped does not leave it half done
		if err := s.Rename(to, aside); err != nil {
			return err
		}
		if err := s.Rename(from, to); err != nil {
			return errors.Join(err, s.Rename(aside, to))
		}
		return s.Remove(aside)
	})
}
