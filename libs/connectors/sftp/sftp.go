// Package sftp is the location of the files on an SFTP server. A relative path starts at the login's own folder.
package sftp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/connectors/sftp/sftpspec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/data/location"
)

// Driver serves paths on a connection of the type sftp.
var Driver = location.Driver{ConnectionTypes: sftpspec.Connector.Types(), Open: open, Test: test}

func open(_ context.Context, site location.Site) (location.Location, error) {
	return newServer(*site.Connection)
}

// A server is one task's use of an account's shared session.
type server struct {
	connection connection.Connection
	shared     *sharedSession
	leave      func()
}

func newServer(c connection.Connection) (*server, error) {
	a, err := accountOf(c)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("connection %q: %w", c.ID, err))
	}
	shared := sessions.join(a)
	isCounted := c.MaxConnections() > 0 // the scheduler gives this task's place to another, on any executor
	return &server{connection: c, shared: shared, leave: sync.OnceFunc(func() { sessions.leave(shared, isCounted) })}, nil
}

func test(ctx context.Context, c connection.Connection) (string, error) {
	place, err := newServer(c)
	if err != nil {
		return "", err
	}
	defer place.leave()
	s, err := sessions.session(ctx, place.shared)
	if err != nil {
		return "", err
	}
	home, err := ask(ctx, s, s.Getwd)
	return fmt.Sprintf("%q, signed in as %s in %q", s.conn.ServerVersion(), c.Login, home), err
}

func (v *server) session(ctx context.Context) (*session, error) {
	s, err := sessions.session(ctx, v.shared)
	if err != nil {
		return nil, fmt.Errorf("connection %q: %w", v.connection.ID, err)
	}
	return s, nil
}

// remote gives a path as the server takes it. The protocol knows no ~.
func remote(name string) string {
	if name == "~" {
		return "."
	}
	return path.Clean(cmp.Or(strings.TrimPrefix(name, "~/"), "."))
}

func (v *server) URI(name string) string {
	name = remote(name)
	if !path.IsAbs(name) {
		name = "/~/" + name
	}
	return (&url.URL{Scheme: "sftp", Host: strings.TrimSuffix(v.shared.account.address, ":22"), Path: name}).String()
}

func (v *server) ConnectionID() string { return v.connection.ID }

func (v *server) Stat(ctx context.Context, name string) (fs.FileInfo, error) {
	s, err := v.session(ctx)
	if err != nil {
		return nil, err
	}
	return s.stat(ctx, remote(name))
}

func (s *session) stat(ctx context.Context, name string) (fs.FileInfo, error) {
	return ask(ctx, s, func() (fs.FileInfo, error) { return s.Stat(name) })
}

// statFile refuses all but a regular file, and one that is not of the version that is wanted, if any is.
func (s *session) statFile(ctx context.Context, name, version string) (fs.FileInfo, error) {
	info, err := s.stat(ctx, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, location.NotAFile(name)
	}
	return info, location.CheckVersion(version, location.VersionOf(info))
}

func (v *server) List(ctx context.Context, folder, prefix string) ([]fs.DirEntry, error) {
	s, err := v.session(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := ask(ctx, s, func() ([]fs.FileInfo, error) { return s.readDir(ctx, remote(folder)) })
	if err != nil {
		return nil, err
	}
	var entries []fs.DirEntry
	for _, info := range infos {
		if strings.HasPrefix(info.Name(), prefix) {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries, nil
}

// readDir asks about the folder after listing it, because the library takes a connection that closes
// between two of its requests for the listing's end.
func (s *session) readDir(ctx context.Context, folder string) ([]fs.FileInfo, error) {
	infos, err := s.ReadDirContext(ctx, folder)
	info, statErr := s.Stat(folder)
	switch {
	case isHangUp(statErr):
		return nil, statErr
	case err != nil && statErr == nil && !info.IsDir():
		return nil, fs.ErrNotExist
	default:
		return infos, err
	}
}

func (v *server) Remove(ctx context.Context, name, version string) error {
	s, err := v.session(ctx)
	if err != nil {
		return err
	}
	_, err = s.statFile(ctx, remote(name), version)
	if err == nil {
		err = s.remove(ctx, remote(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *session) remove(ctx context.Context, name string) error {
	return s.do(ctx, func() error { return s.Remove(name) })
}

func (v *server) Close() error {
	v.leave()
	return nil
}
