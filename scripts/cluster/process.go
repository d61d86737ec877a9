package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// waitLimit only bounds what is failing.
const waitLimit = 2 * time.Minute

// A process is a program that can be started again.
type process struct {
	name      string
	args, env []string
	// account is who it runs as, if not the caller.
	account *syscall.Credential

	running *exec.Cmd
	exited  chan struct{}
}

// launch gives a process none of the caller's environment but its PATH, and a temporary folder of its own.
func (c *cluster) launch(p *process) error {
	if err := errors.Join(os.MkdirAll(c.path("logs"), 0o700), os.MkdirAll(c.path("tmp", p.name), 0o700)); err != nil {
		return err
	}
	log, err := os.OpenFile(c.path("logs", p.name), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	command, exited := exec.Command(p.args[0], p.args[1:]...), make(chan struct{})
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.path("tmp", p.name), "TMPDIR=" + c.path("tmp", p.name)}, p.env...)
	command.Dir = c.dir
	command.Stdout = log
	command.Stderr = log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: p.account} // Ctrl-C is for close, which keeps the order
	if err := command.Start(); err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	go func() {
		_ = command.Wait()
		close(exited)
	}()
	p.running = command
	p.exited = exited
	if !slices.Contains(c.processes, p) {
		c.processes = append(c.processes, p)
	}
	return nil
}

func (c *cluster) process(name string) *process {
	return c.processes[slices.IndexFunc(c.processes, func(p *process) bool { return p.name == name })]
}

// stop waits for the process to end, and kills it if it takes longer than grace.
func (p *process) stop(signal syscall.Signal, grace time.Duration) (exitCode int) {
	_ = p.running.Process.Signal(signal)
	defer time.AfterFunc(grace, func() { _ = p.running.Process.Kill() }).Stop()
	<-p.exited
	return p.running.ProcessState.ExitCode()
}

func (c *cluster) close() {
	for _, p := range slices.Backward(c.processes) {
		p.stop(syscall.SIGINT, 5*time.Second)
	}
	_ = os.RemoveAll(c.dir)
}

// await repeats try until it works. Its error has the end of the process's log.
func (c *cluster) await(ctx context.Context, name string, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-c.process(name).exited:
		case <-ctx.Done():
		}
		return fmt.Errorf("%s is not ready: %w\n%s", name, err, c.logTail(name))
	}
}

func (c *cluster) awaitPage(ctx context.Context, name, url string) error {
	return c.await(ctx, name, func() error {
		response, err := (&http.Client{Timeout: 5 * time.Second}).Get(url)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
}

func (c *cluster) logTail(name string) []byte {
	log, _ := os.ReadFile(c.path("logs", name))
	return log[max(len(log)-2000, 0):]
}

// output runs a command to its end.
func output(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	printed, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", command.Args[0], err, printed, &complaints)
	}
	return strings.TrimSpace(string(printed)), err
}
