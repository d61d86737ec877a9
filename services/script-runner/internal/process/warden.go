package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Enlist is how a command tells its warden its session, before it does anything else. It holds
// the pipe open until then, so there is no moment at which a killed executor would leave it running.
const Enlist = `echo $$ >&4; exec 4>&-; `

// wardenScript kills the session that it is told of, once the pipe closes. Without /proc,
// it reaches only the session's first process group.
const wardenScript = `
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
done`

// A Warden is a shell that waits on a pipe from this process, and so acts even if this
// process gets SIGKILL. It grants no grace, since the task may soon run elsewhere.
type Warden struct {
	shell *exec.Cmd
	// Lifeline is the pipe to which the session writes its id.
	Lifeline *os.File
}

// StartWarden starts one that has no session yet.
func StartWarden() (*Warden, error) {
	read, write, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer read.Close()
	shell := exec.Command("/bin/sh", "-c", wardenScript)
	shell.Env, shell.Stdin, shell.Dir = []string{}, read, "/"
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := shell.Start(); err != nil {
		_ = write.Close()
		return nil, fmt.Errorf("start the shell that watches the command: %w", err)
	}
	return &Warden{shell, write}, nil
}

// Dismiss ends the warden, and leaves its session alone.
func (w *Warden) Dismiss() {
	_ = w.shell.Process.Kill()
	go func() {
		_ = w.shell.Wait()
		_ = w.Lifeline.Close()
	}()
}
