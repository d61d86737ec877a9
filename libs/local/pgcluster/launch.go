package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A launcher runs one installation's programs on one data folder.
type launcher struct {
	binDir   string
	data     string
	account  *account
	lockPath string
	logPath  string
}

// newLauncher chooses the account and the installation, and begins a new log.
func (c *Cluster) newLauncher(ctx context.Context, data string, major int) (*launcher, error) {
	account, err := takeOwnership(data)
	if err != nil {
		return nil, err
	}
	binDir, err := find(ctx, searchPath(), major, account)
	if err != nil {
		return nil, err
	}
	log := c.path(logFile)
	if err := os.Rename(log, log+".old"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &launcher{binDir: binDir, data: data, account: account, lockPath: c.path(serverLockFile), logPath: log}, nil
}

// run runs a program to its end.
func (l *launcher) run(ctx context.Context, stdin io.Reader, program string, args ...string) error {
	p, err := l.start(stdin, program, args...)
	if err != nil {
		return err
	}
	return p.wait(ctx)
}

// start launches a program that holds the server lock until it and all its descendants have ended.
// It has a session of its own, out of reach of the terminal's Ctrl-C.
func (l *launcher) start(stdin io.Reader, program string, args ...string) (*process, error) {
	// This lock is handed over, by closing our copy, which flock.Flock cannot do without unlocking.
	lock, err := os.OpenFile(l.lockPath, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, &fs.PathError{Op: "flock", Path: l.lockPath, Err: err}
	}
	log, err := os.OpenFile(l.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(filepath.Join(l.binDir, program), args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"} // none of the user's secrets or PG settings
	cmd.Stdin = stdin
	cmd.Stderr = log
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.account.credential()}
	if err := l.startWithAccess(cmd); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, logPath: l.logPath, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// A process is a child of ours.
type process struct {
	cmd     *exec.Cmd
	logPath string
	ended   chan struct{}
	err     error // set before ended is closed
}

// wait returns once the process has ended, which the end of ctx brings about.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		p.abort()
		return context.Cause(ctx)
	case <-p.ended:
	}
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", p.cmd.Path, p.err, lastLines(p.logPath, 10))
	}
	return nil
}

// abort ends the process at once, if there is one, and reaps it. SIGQUIT is Postgres's immediate
// shutdown, which unlike SIGKILL takes the server's children with it.
func (p *process) abort() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(syscall.SIGQUIT) // fails only if it has already ended
	<-p.ended
}

func lastLines(path string, n int) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
