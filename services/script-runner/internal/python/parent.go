package python

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	library "github.com/sluice-workflows/sluice/libs/python"
)

// A parent is a warm interpreter that acts as a fork server. It runs no task code itself, and forks a child for
// each task. It exits when its socket closes.
type parent struct {
	command  *exec.Cmd
	requests *net.UnixConn
	exited   chan struct{}
	// stderr may be read once exited is closed.
	stderr tailBuffer

	mu sync.Mutex
	// spare is forked before it is needed, which takes the fork out of a task's time.
	spare  *child
	closed bool
}

func startParent(r interpreterSpec) (*parent, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	command := exec.Command(r.interpreter, library.Arguments(r.library, "sluice._runner.parent", r.packages...)...)
	p := &parent{command: command, requests: ours, exited: make(chan struct{})}
	command.Env = r.env.List()
	command.ExtraFiles = []*os.File{theirs}
	command.Stderr = &p.stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("start Python: %w", err)
	}
	go func() {
		_ = command.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *parent) take(ctx context.Context) (c *child, err error) {
	p.mu.Lock()
	c = p.spare
	p.spare = nil
	p.mu.Unlock()
	if c == nil {
		c, err = requestChild(p.requests)
	}
	if err == nil {
		err = c.awaitStart(ctx)
		if err != nil {
			c.close()
		}
	}
	if err != nil {
		return nil, p.explain(ctx, err)
	}
	go p.replenish()
	return c, nil
}

func (p *parent) replenish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare == nil && !p.closed {
		p.spare, _ = requestChild(p.requests) // the next task will meet the error itself
	}
}

// explain returns a better error if the interpreter has exited: the end of its standard error.
func (p *parent) explain(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.exited:
		words := cmp.Or(string(bytes.TrimSpace(p.stderr)), p.command.ProcessState.String())
		return fmt.Errorf("%s did not start as Python does: %s", p.command.Path, words)
	case <-time.After(2 * time.Second):
		return fmt.Errorf("fork Python: %w", err)
	}
}

func (p *parent) close() {
	_ = p.requests.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	if p.spare != nil {
		p.spare.close()
		p.spare = nil
	}
	_ = p.command.Process.Kill()
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("open a socket to Python: %w", err)
	}
	file := os.NewFile(uintptr(ends[0]), "python")
	theirs = os.NewFile(uintptr(ends[1]), "python")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer []byte

func (b *tailBuffer) Write(p []byte) (int, error) {
	const kept = 2000
	all := append(*b, p...)
	*b = all[max(len(all)-kept, 0):]
	return len(p), nil
}
