// Package mysqltest starts a real MariaDB or MySQL for tests. Without the server a test fails; it is never skipped.
package mysqltest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Start runs a server with some options until the test ends, and returns its host and port. Its root has no password.
func (p Product) Start(t testing.TB, options ...string) string {
	t.Helper()
	s, err := p.start(options)
	check(t, err)
	t.Cleanup(func() { check(t, s.stop()) })
	return s.address
}

// Shared is Start for a server that all tests of a package use. The first call of the
// result starts it, and it ends with the tests' process.
func (p Product) Shared(options ...string) func(testing.TB) string {
	start := sync.OnceValues(func() (*server, error) { return p.start(options) })
	return func(t testing.TB) string {
		t.Helper()
		s, err := start()
		check(t, err)
		return s.address
	}
}

// script runs the server until its input ends, which it does however the tests' process ends.
// It takes the commands of a [Product], and its arguments are the server's options.
const script = `
common="--no-defaults --user=$(id -un) --innodb-flush-log-at-trx-commit=0"
%s --basedir="$BASE" --datadir="$TMPDIR/data" >"$TMPDIR/log" 2>&1 ||
	{ cat "$TMPDIR/log"; rm -rf "$TMPDIR"; exit; }
%s --basedir="$BASE" --datadir="$TMPDIR/data" --socket="$TMPDIR/socket" --bind-address=127.0.0.1 --port="$PORT" "$@" &
exec >/dev/null 2>&1
read -r _
kill -KILL $!
wait
rm -rf "$TMPDIR"`

type server struct {
	address string
	shell   *exec.Cmd
	input   io.Closer
}

func (p Product) start(options []string) (*server, error) {
	base, libraries, err := p.find()
	if err != nil {
		return nil, fmt.Errorf("%w\nRun `scripts/setup %s`", err, p.name)
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mysqltest-")
	if err != nil {
		return nil, err
	}
	shell := exec.Command("/bin/sh", "-c", fmt.Sprintf(script, p.initialize, p.serve), p.name)
	shell.Args = append(shell.Args, options...)
	shell.Env = []string{
		"PATH=" + base + "/bin:" + base + "/sbin:/usr/bin:/bin", "LD_LIBRARY_PATH=" + libraries, "BASE=" + base, "TMPDIR=" + dir, "PORT=" + port,
	}
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // to outlive Ctrl-C
	s := &server{address: net.JoinHostPort("127.0.0.1", port), shell: shell}
	return s, s.run()
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}

// run returns once the server takes connections.
func (s *server) run() (err error) {
	s.input, err = s.shell.StdinPipe()
	if err != nil {
		return err
	}
	output, err := s.shell.StdoutPipe()
	if err != nil {
		return err
	}
	s.shell.Stderr = s.shell.Stdout
	if err := s.shell.Start(); err != nil {
		return err
	}
	var log strings.Builder
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if strings.Contains(lines.Text(), "ready for connections") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return nil
		}
		log.WriteString(lines.Text() + "\n")
	}
	return errors.Join(fmt.Errorf("the server did not start:\n%s", &log), s.stop())
}

func (s *server) stop() error {
	_ = s.input.Close()
	return s.shell.Wait()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("mysqltest: %v", err)
	}
}
