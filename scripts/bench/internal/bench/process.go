package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const ticksPerSecond = 100 // USER_HZ on Linux

type child struct {
	pid    int
	log    string
	exited chan struct{}
}

var (
	mu       sync.Mutex
	children []child
)

// Cached is a path under the cache directory.
func Cached(path string) string { return filepath.Join(os.Getenv("PEERS_DIR"), path) }

func spawn(name string, env []string, program string, args ...string) (*exec.Cmd, child) {
	log := Must(os.Create(name + ".log"))
	defer log.Close()
	cmd := exec.Command(program, args...)
	// Only these variables pass, so that the caller's own settings cannot change or redirect a peer.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + Must(os.Getwd()), "TMPDIR=" + Must(os.Getwd()),
		"LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1", "DO_NOT_TRACK=1"}, env...)
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	Check(cmd.Start())
	c := child{cmd.Process.Pid, log.Name(), make(chan struct{})}
	mu.Lock()
	children = append(children, c)
	mu.Unlock()
	go func() {
		_ = cmd.Wait() // callers read cmd.ProcessState
		close(c.exited)
	}()
	return cmd, c
}

// Start runs a server, logging to NAME.log, until StopAll. Its ending sooner is fatal.
func Start(name string, env []string, program string, args ...string) {
	cmd, c := spawn(name, env, program, args...)
	go func() {
		<-c.exited
		if slices.Contains(Children(), c.pid) {
			Fatal("%s ended: %v", name, cmd.ProcessState)
		}
	}()
}

// Run runs a program to its end and returns what it printed.
func Run(name string, env []string, program string, args ...string) string {
	cmd, c := spawn(name, env, program, args...)
	<-c.exited
	if !cmd.ProcessState.Success() {
		Fatal("%s failed: %v", name, cmd.ProcessState)
	}
	mu.Lock()
	children = slices.DeleteFunc(children, func(o child) bool { return o.pid == c.pid })
	mu.Unlock()
	return strings.TrimSpace(string(Must(os.ReadFile(c.log))))
}

// Children lists the processes that were started and not yet stopped.
func Children() (pids []int) {
	mu.Lock()
	defer mu.Unlock()
	for _, c := range children {
		pids = append(pids, c.pid)
	}
	return pids
}

// Self lists this process, and so all that it started.
func Self() []int { return []int{os.Getpid()} }

var stopping sync.Mutex

// StopAll ends the process group of every child: politely, and after five seconds by force.
func StopAll() {
	stopping.Lock()
	defer stopping.Unlock()
	mu.Lock()
	all := children
	children = nil
	mu.Unlock()
	for _, c := range all {
		_ = syscall.Kill(c.pid, syscall.SIGTERM) // fails only if it has ended
	}
	end := time.Now().Add(5 * time.Second)
	for _, c := range all {
		select {
		case <-c.exited:
		case <-time.After(time.Until(end)):
		}
		_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		<-c.exited
	}
}

func printLogs() {
	mu.Lock()
	defer mu.Unlock()
	for _, c := range children {
		text, _ := os.ReadFile(c.log)
		fmt.Fprintf(os.Stderr, "--- end of %s\n%s\n", c.log, text[max(0, len(text)-1500):])
	}
}

func postgresPID() int { return envInt("PEERS_PG_PID", -1) }

// tree maps the roots and their descendants to their CPU ticks, those of ended children included.
func tree(roots ...int) map[int]float64 {
	ticks, kids := map[int]float64{}, map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		raw, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		pid := int(number(filepath.Base(filepath.Dir(path))))
		f := strings.Fields(string(raw[bytes.LastIndexByte(raw, ')')+1:]))
		kids[int(number(f[1]))] = append(kids[int(number(f[1]))], pid)
		ticks[pid] = number(f[11]) + number(f[12]) + number(f[13]) + number(f[14])
	}
	found := map[int]float64{}
	for queue := slices.Clone(roots); len(queue) > 0; queue = append(queue[1:], kids[queue[0]]...) {
		found[queue[0]] = ticks[queue[0]]
	}
	return found
}

func cpuSeconds(roots ...int) (seconds float64) {
	for _, ticks := range tree(roots...) {
		seconds += ticks / ticksPerSecond
	}
	return seconds
}

func pssMiB(roots ...int) (mib float64) {
	for pid := range tree(roots...) {
		raw, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if _, rest, ok := strings.Cut(string(raw), "\nPss:"); ok {
			mib += number(strings.Fields(rest)[0]) / 1024
		}
	}
	return mib
}

// otherLoad starts a meter of the CPU used outside this harness, in percent of a core.
func otherLoad() func() float64 {
	others := func() float64 {
		f := strings.Fields(string(Must(os.ReadFile("/proc/stat"))))
		busy := number(f[1]) + number(f[2]) + number(f[3]) + number(f[8]) // user, nice, system, steal
		return busy/ticksPerSecond - cpuSeconds(os.Getpid(), postgresPID())
	}
	start := time.Now()
	before := others()
	return func() float64 { return max(0, 100*(others()-before)/time.Since(start).Seconds()) }
}

func number(s string) float64 {
	v, _ := strconv.ParseFloat(s, 64)
	return v
}
