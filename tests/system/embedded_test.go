package system

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// A machine is one SLUICE_HOME, with a folder of workflows.
type machine struct {
	*deployment
	home string
	// program, if set, is the path of another `sluice` than today's.
	program string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	return &machine{deployment: &deployment{t: t, dir: t.TempDir()}, home: t.TempDir()}
}

func (m *machine) write(name, definition string) (path string) {
	path = filepath.Join(m.dir, name+".yaml")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(definition, "DIR", m.dir)), 0o600); err != nil {
		m.t.Fatal(err)
	}
	return path
}

func (m *machine) sluice(args ...string) *process {
	return startProcess(m.t, append([]string{"SLUICE_HOME=" + m.home, "SLUICE_HTTP_ADDR=127.0.0.1:0", "SLUICE_WORKER_TIMEOUT=3s"}, m.env...), cmp.Or(m.program, "sluice"), args...)
}

func (m *machine) up(env ...string) *process {
	m.env = env
	server := m.sluice("up", m.dir)
	server.awaitOutput("Sluice is up")
	read := func(name string) string {
		return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(m.home, name)))))
	}
	m.Client = &api.Client{URL: read("url"), Token: read("token")}
	return server
}

func (m *machine) postgresPID() int {
	return must(strconv.Atoi(strings.Fields(string(must(os.ReadFile(filepath.Join(m.home, "postgres", "data", "postmaster.pid")))))[0]))
}

const sleeper = "tasks: {sleep: {type: shell, command: 'sleep 600 & echo $! > DIR/pid; wait'}}"

func TestInterruptCancelsAndLeavesNothingRunning(t *testing.T) {
	m := newMachine(t)
	run := m.sluice("run", m.write("sleeper", sleeper), "--json")
	child := m.awaitPID("pid")
	postgres := m.postgresPID()
	var printed api.Run
	if code := run.stop(syscall.SIGINT); code != 1 || json.Unmarshal([]byte(run.printed()), &printed) != nil || printed.State != record.Cancelled {
		t.Errorf("it exited with %d", code)
	}
	if alive(child) || alive(postgres) {
		t.Errorf("alive: the task's child, %t; Postgres, %t", alive(child), alive(postgres))
	}
}

func TestTheNextRunRecoversFromAKilledOne(t *testing.T) {
	m := newMachine(t)
	killed := m.sluice("run", m.write("sleeper", sleeper))
	child := m.awaitPID("pid")
	postgres := m.postgresPID()
	killed.stop(syscall.SIGKILL)
	if code := m.sluice("run", m.write("query", "tasks: {one: {type: sql, connection: local, sql: SELECT 1}}")).exitCode(); code != 0 {
		t.Errorf("it exited with %d", code)
	}
	eventually(t, "nothing is left running", func() bool { return !alive(child) && !alive(postgres) })
}

func TestUpCarriesARunThroughAKill(t *testing.T) {
	m := newMachine(t)
	m.write("flow", `
tasks:
  before: {type: shell, command: echo before >> DIR/writes}
  during: {type: shell, command: 'echo $$ > DIR/pid; `+waitForGo+`', needs: before, retries: 1, retry_delay: 0}
  after: {type: shell, command: echo after >> DIR/writes, needs: during}`)
	server := m.up()
	run := m.trigger("flow")
	child := m.awaitPID("pid")
	server.stop(syscall.SIGKILL)
	eventually(t, "the task has died with its server", func() bool { return !alive(child) })
	m.release()

	server = m.up()
	if attempts := m.expect(run, record.Success).Tasks["during"].Attempts; attempts != 2 || fmt.Sprint(m.lines("writes")) != "[before after]" {
		t.Errorf("%d attempts; the tasks wrote %v", attempts, m.lines("writes"))
	}
	postgres := m.postgresPID()
	if code := server.stop(syscall.SIGINT); code != 0 || alive(postgres) {
		t.Errorf("it exited with %d; Postgres is alive: %t", code, alive(postgres))
	}
}

func TestRunsShareAHomeWithOneServer(t *testing.T) {
	m := newMachine(t)
	m.write("flow", "tasks: {say: {type: echo, value: served}}")
	m.up()
	if second := m.sluice("up", m.dir); second.exitCode() != 1 || !strings.Contains(second.printed(), "another `sluice up`") {
		t.Error("a second server was not refused")
	}
	// All have the served workflow's id, and none can end before all have begun.
	var runs []*process
	for i := range 3 {
		file := m.write(fmt.Sprint(".own", i), fmt.Sprintf("id: flow\ntasks: {say: {type: shell, command: 'echo x >> DIR/begun; %s; echo own%d'}}", waitForGo, i))
		runs = append(runs, m.sluice("run", file, "--json"))
	}
	eventually(t, "all have begun", func() bool { return len(m.lines("begun")) == len(runs) })
	if output := string(m.expect(m.trigger("flow"), record.Success).Tasks["say"].Output); output != `"served"` {
		t.Errorf("the server's workflow said %s", output)
	}
	m.release()
	for i, run := range runs {
		if run.exitCode() != 0 || !strings.Contains(run.printed(), fmt.Sprintf(`"output": "own%d"`, i)) {
			t.Errorf("run %d did not run its own workflow", i)
		}
	}
	if listed := must(m.Runs(t.Context(), nil)).Runs; len(listed) != 4 {
		t.Errorf("the server lists %d runs", len(listed))
	}
}

func TestUpReloadsAndKeepsTheLastGoodVersion(t *testing.T) {
	m := newMachine(t)
	server := m.up()
	says := func(want string) func() bool {
		return func() bool {
			run, err := m.Trigger(t.Context(), "flow", api.Trigger{}, "", "")
			if err != nil {
				return want == "nothing"
			}
			return string(m.expect(run.ID.String(), record.Success).Tasks["say"].Output) == want
		}
	}
	m.write("flow", "tasks: {say: {type: echo, value: 1}}")
	eventually(t, "a new file is served", says("1"))
	m.write("flow", "tasks: {say: {type: echo, value: 2}}")
	eventually(t, "a change is served", says("2"))
	file := m.write("flow", "tasks: {say: {type: echo, valeu: 3}}")
	server.awaitOutput(`flow.yaml:1:27: unknown key "valeu"`)
	if !says("2")() {
		t.Error("the last good version is gone")
	}
	_ = os.Remove(file)
	eventually(t, "a removed file is no longer served", says("nothing"))
}
