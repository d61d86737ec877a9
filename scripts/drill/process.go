package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A process is a program that is started again whenever a fault has ended it.
type process struct {
	site *site
	// name is that of its log.
	name, program string
	args, env     []string
	// addr is where it listens, and link its way to NATS and Postgres.
	addr string
	link *link

	cmd          *exec.Cmd
	exitExpected *atomic.Bool
	exited       chan struct{}
	// kills has when it was sent SIGKILL.
	kills []time.Time
}

func (p *process) start() error {
	log, err := os.OpenFile(filepath.Join(p.site.dir, p.name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.program, p.args...)
	exitExpected := new(atomic.Bool)
	exited := make(chan struct{})
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + p.site.dir}, p.env...)
	cmd.Stdout = log
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	p.cmd = cmd
	p.exitExpected = exitExpected
	p.exited = exited
	go func() {
		if err := cmd.Wait(); !exitExpected.Load() {
			p.site.abort(fmt.Errorf("%s ended by itself: %w", p.name, err))
		}
		close(exited)
	}()
	return nil
}

// signal does nothing to a process that has ended.
func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

func (p *process) kill() {
	if p.cmd != nil {
		p.exitExpected.Store(true)
		p.signal(syscall.SIGKILL)
		<-p.exited
		p.kills = append(p.kills, time.Now())
	}
}

func (p *process) get(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.addr+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// awaitShards waits until a scheduler holds that many.
func (p *process) awaitShards(ctx context.Context, want int) error {
	return await(ctx, fmt.Sprintf("%s holds %d shards", p.name, want), func(ctx context.Context) error {
		page, err := p.get(ctx, "/metrics")
		if err == nil && !strings.Contains(page, fmt.Sprintf("\nsluice_scheduler_shards %d\n", want)) {
			err = errNotYet
		}
		return err
	})
}

// freeAddr is below the ports that the kernel hands out, so that none takes it while its process is down.
func (s *site) freeAddr() string {
	for {
		addr := "127.0.0.1:" + strconv.Itoa(10_000+rand.IntN(10_000))
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			continue
		}
		_ = listener.Close()
		_, taken := s.addrs.LoadOrStore(addr, true)
		if !taken {
			return addr
		}
	}
}
