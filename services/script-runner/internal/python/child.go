package python

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/services/script-runner/internal/process"
)

const (
	// exitGrace is how long a task's threads and processes have to end, once its function has.
	exitGrace = 5 * time.Second
	// maxMessage has room for an output, the values pushed beside it, and the rest.
	maxMessage = 2*record.MaxOutput + 1<<20
)

// A child is the process of one attempt. It writes lines of JSON: first its process id, then questions, each of
// which gets a reply, and last its outcome.
type child struct {
	control  *net.UnixConn
	messages *bufio.Scanner
	output   *os.File
	// status is where the parent writes how the child ended.
	status   *os.File
	watchdog *process.Watchdog
	session  process.Session
}

// requestChild sends a parent the child's ends of its socket and pipes.
func requestChild(requests *net.UnixConn) (_ *child, err error) {
	c := &child{}
	var control, output, status *os.File
	defer func() {
		_ = control.Close()
		_ = output.Close()
		_ = status.Close()
		if err != nil {
			c.close()
		}
	}()
	c.control, control, err = socketPair()
	if err != nil {
		return nil, err
	}
	c.output, output, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	c.status, status, err = os.Pipe()
	if err != nil {
		return nil, err
	}
	c.watchdog, err = process.StartWatchdog()
	if err != nil {
		return nil, err
	}
	c.messages = bufio.NewScanner(c.control)
	c.messages.Buffer(nil, maxMessage)
	rights := syscall.UnixRights(int(control.Fd()), int(output.Fd()), int(status.Fd()), int(c.watchdog.Pipe.Fd()))
	_, _, err = requests.WriteMsgUnix([]byte{0}, rights, nil)
	return c, err
}

func (c *child) awaitStart(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = c.control.Close() })()
	var pid int
	if err := c.receive(&pid); err != nil {
		return err
	}
	c.session = c.watchdog.Adopt(pid)
	return nil
}

func (c *child) receive(message any) error {
	if !c.messages.Scan() {
		return errors.Join(io.EOF, c.messages.Err())
	}
	return json.Unmarshal(c.messages.Bytes(), message)
}

func (c *child) send(message any) error { return json.NewEncoder(c.control).Encode(message) }

func (c *child) close() {
	if c.control != nil {
		_ = c.control.Close()
	}
	_ = c.output.Close()
	_ = c.status.Close()
	if c.watchdog != nil {
		c.watchdog.Stop()
	}
}

// run gives the child its job, and answers it until it has an outcome. Nothing of its
// session is left when run returns.
func (c *child) run(ctx context.Context, job *job, log io.Writer, answer func(*question) reply) (*outcome, error) {
	defer c.close()
	var output process.Relays
	output.From(c.output, log)
	defer output.Finish()
	gone := false
	defer func() {
		if !gone {
			c.session.Stop(ctx)
		}
	}()
	defer context.AfterFunc(ctx, func() { _ = c.control.Close() })()
	exited := make(chan *syscall.WaitStatus, 1)
	go func() { exited <- c.awaitExit() }()

	result, err := c.serve(job, answer)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	grace, cancel := context.WithTimeout(ctx, exitGrace)
	defer cancel()
	var status *syscall.WaitStatus
	select {
	case status = <-exited:
	case <-grace.Done():
	}
	if err != nil {
		return nil, crash(status, err)
	}
	if result.State == failed || result.State == fatal {
		return result, nil
	}
	gone = c.session.AwaitEmpty(grace)
	if !gone && ctx.Err() == nil {
		return nil, fmt.Errorf("the function returned, but left processes or threads that were still running %s later, and were stopped; "+
			"wait for them, or end them, before it returns", exitGrace)
	}
	return result, nil
}

func (c *child) serve(job *job, answer func(*question) reply) (*outcome, error) {
	for err := c.send(job); ; {
		var message struct {
			Question *question `json:"question"`
			Outcome  *outcome  `json:"outcome"`
		}
		if err == nil {
			err = c.receive(&message)
		}
		if err != nil || message.Outcome != nil {
			return message.Outcome, err
		}
		if message.Question != nil {
			err = c.send(answer(message.Question))
		}
	}
}

// awaitExit returns nil if the parent was killed before it could tell.
func (c *child) awaitExit() *syscall.WaitStatus {
	var status syscall.WaitStatus
	if _, err := fmt.Fscan(c.status, &status); err != nil {
		return nil
	}
	// What the child wrote can still be read, but a process that it forked may hold the socket open.
	_ = c.control.SetReadDeadline(time.Now().Add(exitGrace))
	return &status
}

// crash explains a child that ended without an outcome.
func crash(status *syscall.WaitStatus, err error) error {
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the function sent a value that is over the limit of %d MB", record.MaxOutput/1_000_000)
	case status == nil:
		return errors.New("the Python process stopped answering before the function returned")
	case status.Signal() == syscall.SIGKILL:
		return errors.New("the Python process was killed by SIGKILL, as when the machine runs out of memory")
	case status.Signaled():
		return fmt.Errorf("the Python interpreter crashed with %s (%s); the log shows where", unix.SignalName(status.Signal()), status.Signal())
	default:
		return fmt.Errorf("the Python process exited with status %d before the function returned", status.ExitStatus())
	}
}
