package process

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// RegisterSession is the shell code with which a command reports its session id to its watchdog, before it does
// anything else. The command holds the pipe open until then, so a killed executor never leaves it running. The
// code also sets the mark, as setMark would.
const RegisterSession = `ulimit -Sx $SLUICE_MARK 2>/dev/null; unset SLUICE_MARK; echo $$ >&4; exec 4>&-; `

// watchdogScript waits for the pipe to close, and then kills the registered session and every process with the
// mark in $0. Without /proc, it reaches only the session's first process group.
const watchdogScript = `
trap '' TERM INT HUP
read -r session || exit
read -r _
kill -s KILL -- "-$session"
for pass in 1 2 3; do
	for file in /proc/[0-9]*/stat; do
		read -r stat <"$file" || continue
		set -- ${stat##*) }
		[ "$4" = "$session" ] && kill -s KILL -- "-$3"
	done
	for file in $(grep -l "^Max file locks  *$0 " /proc/[0-9]*/limits); do
		file=${file#/proc/}
		kill -s KILL "${file%/limits}"
	done
done`

// A Watchdog is a shell that kills a task's processes when a pipe from this process closes, so it acts even if
// this process gets SIGKILL. It gives no grace period, since the task may soon be retried elsewhere.
type Watchdog struct {
	shell *exec.Cmd
	mark  uint64
	// Pipe is where the session writes its id.
	Pipe *os.File
}

// StartWatchdog starts one that has no session yet.
func StartWatchdog() (*Watchdog, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer read.Close()
	mark := 1<<60 + rand.Uint64N(1<<60)
	shell := exec.Command("/bin/sh", "-c", watchdogScript, strconv.FormatUint(mark, 10))
	shell.Env = []string{}
	shell.Stdin = read
	shell.Dir = "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		_ = write.Close()
		return nil, fmt.Errorf("start the shell that watches the command: %w", err)
	}
	return &Watchdog{shell, mark, write}, nil
}

// Adopt marks the process that has registered without RegisterSession, which must not have started others yet.
func (w *Watchdog) Adopt(pid int) Session {
	setMark(pid, w.mark)
	return Session{id: pid, mark: w.mark}
}

// Stop ends the watchdog, and leaves its session alone.
func (w *Watchdog) Stop() {
	_ = w.shell.Process.Kill()
	go func() {
		_ = w.shell.Wait()
		_ = w.Pipe.Close()
	}()
}
