package pgcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pidFile = "postmaster.pid"

	startTimeout = 5 * time.Minute // long enough to replay the log after a crash
	stopTimeout  = time.Minute

	// operatorIntervention is the class of errors from a server that is starting, recovering or stopping.
	operatorIntervention = "57"
)

// settings go on the command line, where no file can override them. Tuning that is not here, such
// as shared_buffers, belongs in the data folder's postgresql.conf.
var settings = []string{
	"--listen_addresses=",
	"--port=" + port,
	"--unix_socket_directories=.", // the data folder, by a name that is never too long
	"--fsync=on",
	"--synchronous_commit=on",
	"--max_connections=500",
	"--timezone=UTC",
	"--jit=off",
	"--client_connection_check_interval=1s", // a killed client's query ends too
	"--log_checkpoints=off",
	"--log_min_error_statement=panic", // statements may hold secrets
}

// ensureServing waits until the server accepts a connection, and starts it as soon as no earlier
// one is left. So a server found starting is joined, and one found stopping or dying is replaced.
func (c *Cluster) ensureServing(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("the server is not ready after %v: see %s", startTimeout, c.path(logFile)))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		alive, err := c.hasProcesses()
		switch {
		case err != nil:
			return false, err
		case alive:
			return c.acceptsConnections(ctx)
		case c.started == nil:
			return false, c.start(ctx)
		default:
			return false, cmp.Or(c.started.wait(ctx), errors.New("the server stopped before it was ready"))
		}
	})
}

// start launches the server. No Postgres process may be alive.
func (c *Cluster) start(ctx context.Context) error {
	text, err := os.ReadFile(c.path(dataDir, "PG_VERSION"))
	if err != nil {
		return err
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("read %s: %w", c.path(dataDir, "PG_VERSION"), err)
	}
	l, err := c.newLauncher(ctx, c.path(dataDir), major)
	if err != nil {
		return err
	}
	// Postgres would believe these leftovers of a crash if another process now had the pid in them.
	for _, stale := range []string{pidFile, socketName + ".lock"} {
		if err := os.RemoveAll(c.path(dataDir, stale)); err != nil {
			return err
		}
	}
	// The first argument is only there to tell a reader of ps whose server this is.
	c.started, err = l.start(nil, "postgres", append([]string{"--sluice.folder=" + c.dir}, settings...)...)
	return err
}

// acceptsConnections fails only on a refusal that waiting cannot cure, such as a wrong password.
func (c *Cluster) acceptsConnections(ctx context.Context) (bool, error) {
	// Asking the file first spares a starting server a fork and a log line for every try.
	if _, ready := c.readPIDFile(); !ready {
		return false, nil
	}
	config, err := pgconn.ParseConfig(c.StateURL())
	if err != nil {
		return false, err
	}
	config.ValidateConnect = nil // the user's PGTARGETSESSIONATTRS is about other servers
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil {
		return true, conn.Close(ctx)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !strings.HasPrefix(refusal.Code, operatorIntervention) {
		return false, err
	}
	return false, nil
}

// stop ends the server, whoever started it, by a fast shutdown: sessions are ended and a checkpoint
// is written, so that the next start has nothing to replay.
func (c *Cluster) stop() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), stopTimeout,
		fmt.Errorf("the server has not stopped after %v: see %s", stopTimeout, c.path(logFile)))
	defer cancel()
	signalled := false
	err := poll(ctx, func() (bool, error) {
		alive, err := c.hasProcesses()
		if err != nil || !alive {
			return true, err
		}
		if signalled {
			return false, nil
		}
		if pid, ok := c.postmasterPID(); ok {
			signalled = true
			if err := syscall.Kill(pid, syscall.SIGINT); err != nil && !errors.Is(err, syscall.ESRCH) {
				return false, fmt.Errorf("signal process %d: %w", pid, err)
			}
		}
		return false, nil
	})
	c.started.abort() // reaps it, or ends it if it would not stop
	return err
}

// postmasterPID trusts the pid file only while something listens on the socket. Only the postmaster
// listens, and it writes the file first, so the pid cannot have passed to another process.
func (c *Cluster) postmasterPID() (pid int, ok bool) {
	conn, err := net.Dial("unix", filepath.Join(c.socketDir, socketName))
	if err != nil {
		return 0, false
	}
	defer conn.Close()
	pid, _ = c.readPIDFile()
	return pid, pid > 0
}

func (c *Cluster) readPIDFile() (pid int, ready bool) {
	text, err := os.ReadFile(c.path(dataDir, pidFile))
	if err != nil {
		return 0, false
	}
	return parsePIDFile(string(text))
}

// parsePIDFile reads postmaster.pid, whose first line is the pid and whose last is the status. The
// pid is 0 while the file is incomplete.
func parsePIDFile(text string) (pid int, ready bool) {
	first, rest, whole := strings.Cut(text, "\n")
	pid, err := strconv.Atoi(first)
	if !whole || err != nil || pid <= 0 {
		return 0, false
	}
	return pid, strings.HasSuffix(strings.TrimSpace(rest), "\nready")
}

// hasProcesses reports whether any Postgres process of this cluster is alive.
func (c *Cluster) hasProcesses() (bool, error) {
	probe := flock.New(c.path(serverLockFile))
	free, err := probe.TryLock()
	if err != nil {
		return false, err
	}
	return !free, probe.Close()
}

func (c *Cluster) awaitNoProcesses(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout,
		fmt.Errorf("an earlier Postgres process still holds %s", c.path(serverLockFile)))
	defer cancel()
	return poll(ctx, func() (bool, error) {
		alive, err := c.hasProcesses()
		return !alive, err
	})
}
