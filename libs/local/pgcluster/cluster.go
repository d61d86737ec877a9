// Package pgcluster runs a private PostgreSQL server from installed binaries, with all its state in
// one folder. Any number of processes on a machine may share the folder: the first to open it starts
// the server, and the last to close it stops the server.
//
// The server listens only on a Unix socket in a private folder, and asks for generated passwords.
// Under root it runs as an unprivileged account.
//
// Three file locks order everything, and the kernel frees each when its holders die, so nothing
// stale is ever trusted:
//
//   - gate.lock is held during each Open and Close, so only one runs at a time.
//   - users.lock is shared by all open Clusters. Whoever can lock it alone is the last.
//   - server.lock is inherited by every Postgres process. While it is free, none is alive.
package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// What a cluster's folder holds.
const (
	gateLockFile   = "gate.lock"
	usersLockFile  = "users.lock"
	serverLockFile = "server.lock"
	passwordsFile  = "passwords.json"
	socketLinkFile = "socket-link"
	logFile        = "server.log"
	dataDir        = "data"     // exists only once it is complete and on disk
	draftDir       = "data.new" // dataDir in the making
)

// pollInterval paces the waits for things that cannot wake us: a lock, or the server's readiness.
const pollInterval = 2 * time.Millisecond

// A Cluster is one user's hold on a running server. It is safe for concurrent use.
type Cluster struct {
	dir       string
	socketDir string
	passwords passwords
	users     *flock.Flock
	started   *process // the last server that this Cluster started, if any
	close     func() error
}

// Open creates, starts or joins the cluster in dir, and returns once it accepts connections. It
// recovers from any earlier crash. The server outlives ctx, and runs until the last Close.
func Open(ctx context.Context, dir string) (*Cluster, error) {
	c, err := open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open Postgres in %s: %w", dir, err)
	}
	return c, nil
}

func open(ctx context.Context, dir string) (*Cluster, error) {
	dir, err := ensureDir(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	c.users = flock.New(c.path(usersLockFile))
	c.close = sync.OnceValue(c.lockAndLeave)

	gate := flock.New(c.path(gateLockFile))
	if _, err := gate.TryLockContext(ctx, pollInterval); err != nil {
		return nil, err
	}
	defer gate.Close()

	if err := c.users.RLock(); err != nil {
		return nil, err
	}
	if err := c.join(ctx); err != nil {
		return nil, errors.Join(err, c.leave())
	}
	return c, nil
}

// StateURL is the address of Sluice's own database, as the role that owns it.
func (c *Cluster) StateURL() string { return c.url(stateRole, c.passwords.State) }

// LocalURL is the address of the database for users' tasks. Its role can connect to no other.
func (c *Cluster) LocalURL() string { return c.url(localRole, c.passwords.Local) }

// AdminURL is the superuser's address, for maintenance and tests. Services must not use it.
func (c *Cluster) AdminURL() string { return c.url(adminRole, c.passwords.Admin) }

// Close gives up this hold. The last user's Close ends any open connections, stops the server and
// waits until it is gone. Closing twice is safe.
func (c *Cluster) Close() error {
	if err := c.close(); err != nil {
		return fmt.Errorf("close Postgres in %s: %w", c.dir, err)
	}
	return nil
}

// join does whatever is still needed for the server to accept connections. The caller holds the gate.
func (c *Cluster) join(ctx context.Context) (err error) {
	c.socketDir, err = c.ensureSocketDir()
	if err != nil {
		return err
	}
	if err := c.ensureCreated(ctx); err != nil {
		return err
	}
	c.passwords, err = readPasswords(c.path(passwordsFile))
	if err != nil {
		return err
	}
	return c.ensureServing(ctx)
}

func (c *Cluster) lockAndLeave() error {
	gate := flock.New(c.path(gateLockFile))
	if err := gate.Lock(); err != nil {
		if errors.Is(err, os.ErrNotExist) { // the folder was deleted, so nobody has a use for its server
			c.started.abort()
			return errors.Join(c.users.Close(), c.unlinkSocketDir())
		}
		return errors.Join(err, c.users.Close())
	}
	defer gate.Close()
	return c.leave()
}

// leave drops the hold, and stops the server if no other remains. The caller holds the gate.
func (c *Cluster) leave() error {
	if err := c.users.Unlock(); err != nil {
		return err
	}
	last, err := c.users.TryLock()
	if err != nil || !last {
		return err
	}
	defer c.users.Close()
	return errors.Join(c.stop(), c.unlinkSocketDir())
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(c.dir, filepath.Join(names...))
}

// ensureDir creates dir if need be, and returns its absolute path, free of symbolic links.
func ensureDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("no folder was named")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// poll calls done until it reports true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
