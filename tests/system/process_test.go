package system

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sluice-workflows/sluice/libs/testing/pgtest"
)

// waitTimeout only bounds a test that is failing.
const waitTimeout = 90 * time.Second

var binaries string

func TestMain(m *testing.M) {
	var err error
	binaries, err = os.MkdirTemp("", "sluice-bin-")
	if err != nil {
		panic(err)
	}
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binaries, "../../cmd/...", "../../services/...")
	build.Stdout = os.Stderr
	build.Stderr = os.Stderr
	code := 1
	if build.Run() == nil {
		code = pgtest.Main(m)
	}
	_ = os.RemoveAll(binaries)
	os.Exit(code)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

// A process is one of Sluice's programs, with all that it has printed.
type process struct {
	*exec.Cmd
	t      *testing.T
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// startProcess takes the name of one of today's programs, or the path of any.
func startProcess(t *testing.T, env []string, program string, args ...string) *process {
	t.Helper()
	name := filepath.Base(program)
	if !filepath.IsAbs(program) {
		program = filepath.Join(binaries, program)
	}
	p := &process{Cmd: exec.Command(program, args...), t: t, exited: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "SLUICE_") || strings.HasPrefix(entry, "OTEL_") || strings.HasPrefix(entry, "AIRFLOW_")
	})
	p.Env, p.Stdout, p.Stderr, p.WaitDelay = slices.Concat(inherited, env), p, p, time.Second
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _ = p.Wait(); close(p.exited) }()
	t.Cleanup(func() {
		if name == "sluice" {
			p.stop(syscall.SIGTERM) // it has a database to stop
		}
		p.stop(syscall.SIGKILL)
		if strings.Contains(p.printed(), "WARNING: DATA RACE") {
			t.Errorf("%s has a data race", name)
		}
		if t.Failed() {
			t.Logf("%s printed:\n%s", name, p.printed())
		}
	})
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (p *process) awaitOutput(text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s prints %q", filepath.Base(p.Path), text), func() bool { return strings.Contains(p.printed(), text) })
}

// exitCode waits for the process to end.
func (p *process) exitCode() int {
	p.t.Helper()
	select {
	case <-p.exited:
		return p.ProcessState.ExitCode()
	case <-time.After(waitTimeout):
		p.t.Errorf("%s does not end", p.Path)
		return -1
	}
}

func (p *process) stop(signal syscall.Signal) (exitCode int) {
	_ = p.Process.Signal(signal)
	return p.exitCode()
}

// freeze returns once every thread has stopped. On a busy machine some run on for a while after the signal.
func (p *process) freeze() {
	if err := p.Process.Signal(syscall.SIGSTOP); err != nil {
		p.t.Fatal(err)
	}
	var status syscall.WaitStatus
	must(syscall.Wait4(p.Process.Pid, &status, syscall.WUNTRACED, nil))
}

// alive does not count a process that has ended and only waits to be reaped.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && (err != nil || !bytes.Contains(stat, []byte(") Z ")))
}
