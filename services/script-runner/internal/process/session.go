package process

import (
	"context"
	"io"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-workflows/sluice/libs/base/retry"
)

// stopGrace is the time between SIGTERM and SIGKILL.
const stopGrace = 3 * time.Second

// Run runs command in a new session, which has no terminal. No process of the session survives Run's return, or
// this process being killed. Ending ctx stops it. The command must be bash, with an environment and one extra
// file, and its script must begin with RegisterSession.
func Run(ctx context.Context, command *exec.Cmd, stdout, stderr io.Writer) error {
	watchdog, err := StartWatchdog()
	if err != nil {
		return err
	}
	defer watchdog.Stop()
	var output Relays
	defer output.Finish()
	command.Stdout, err = output.To(stdout)
	if err != nil {
		return err
	}
	command.Stderr, err = output.To(stderr)
	if err != nil {
		return err
	}
	command.ExtraFiles = append(command.ExtraFiles, watchdog.Pipe)
	command.Env = append(command.Env, "SLUICE_MARK="+strconv.FormatUint(watchdog.mark, 10))
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	defer Session{id: command.Process.Pid, mark: watchdog.mark}.Stop(ctx)

	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
		// A command that traps the signal may exit with 0, but it did not finish its work.
		return ctx.Err()
	}
}

// A Session is the Unix session of one task's processes. Its id is that of its leader, which the system does not
// reuse while the session has a member.
type Session struct {
	id int
	// mark is inherited by all of them, also by those that begin sessions of their own.
	mark            uint64
	includeDetached bool
}

// Stop sends every process SIGTERM, and kills those that are left after the grace period. Processes that left the
// session are included only if the task's ctx has ended. Otherwise they count as daemons that it started on
// purpose.
func (s Session) Stop(ctx context.Context) {
	s.includeDetached = ctx.Err() != nil
	// A stopped process only acts on SIGTERM once it is continued.
	if !s.signal(syscall.SIGTERM, syscall.SIGCONT) || s.awaitEmptyInGrace() {
		return
	}
	s.awaitEmptyInGrace(syscall.SIGKILL)
}

// awaitEmptyInGrace is AwaitEmpty, for the grace period.
func (s Session) awaitEmptyInGrace(signals ...syscall.Signal) bool {
	grace, cancel := context.WithTimeout(context.Background(), stopGrace)
	defer cancel()
	return s.AwaitEmpty(grace, signals...)
}

// AwaitEmpty repeats the signals, if any, until no process is alive or ctx has ended.
func (s Session) AwaitEmpty(ctx context.Context, signals ...syscall.Signal) bool {
	backoff := retry.Backoff{First: time.Millisecond, Max: 50 * time.Millisecond}
	for range backoff.Tries(ctx) {
		alive := s.signal(signals...)
		if !alive {
			return true
		}
	}
	return false
}

// signal sends signals to the session, and reports whether any process was alive. No system call signals a
// session, so it signals process groups, which also reaches a child that is forked meanwhile.
func (s Session) signal(signals ...syscall.Signal) (alive bool) {
	groups := map[int]bool{}
	pids, err := processes()
	if err != nil {
		groups[s.id] = true
		alive = unix.Kill(-s.id, 0) == nil
	}
	for _, pid := range pids {
		if id, err := unix.Getsid(pid); err != nil || id != s.id && !(s.includeDetached && hasMark(pid, s.mark)) {
			continue
		}
		if group, err := unix.Getpgid(pid); err == nil && group > 1 {
			groups[group] = true
			alive = alive || !ended(pid)
		}
	}
	for group := range groups {
		for _, signal := range signals {
			_ = unix.Kill(-group, signal)
		}
	}
	return alive
}
