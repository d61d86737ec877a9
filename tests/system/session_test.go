package system

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/record"
)

// ownGroup starts a child in a process group of its own, as coreutils' timeout does.
const ownGroup = `timeout 600 sh -c 'echo $$ > DIR/pid; exec sleep 600'; true`

func TestATimeOutStopsAChildInItsOwnGroupBeforeTheRetry(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	run := d.begin(`
tasks:
  slow:
    type: shell
    timeout: 2s
    retries: 1
    retry_delay: 0
    command: |
      if [ "$SLUICE_ATTEMPT" = 2 ]; then ps -o stat= -p "$(cat DIR/pid)" | grep -v Z || echo gone; exit; fi
      ` + ownGroup)
	d.awaitPID("pid")
	if output := string(d.expect(run, record.Success).Tasks["slow"].Output); output != `"gone"` {
		t.Errorf("the retry found the first attempt's child in state %s", output)
	}
}

func TestAKilledExecutorLeavesNoChild(t *testing.T) {
	d := deploy(t, "scheduler", "script-runner")
	d.begin("tasks:\n  slow:\n    type: shell\n    command: |\n      setsid -f sh -c 'echo $$ > DIR/daemon; exec sleep 600'; " + ownGroup)
	child := d.awaitPID("pid")
	daemon := d.awaitPID("daemon")
	d.services["script-runner"].stop(syscall.SIGKILL)
	eventually(t, "the child and the daemon have died", func() bool { return !alive(child) && !alive(daemon) })
}

func TestACommandCannotWaitOnTheTerminal(t *testing.T) {
	m := newMachine(t)
	file := m.write("ask", "tasks: {ask: {type: shell, timeout: 1m, command: 'read answer < /dev/tty'}}")
	// script gives the run a terminal.
	terminal := exec.CommandContext(t.Context(), "script", "-qec", filepath.Join(binaries, "sluice")+" run "+file+" --json", "/dev/null")
	terminal.Env = append(terminal.Environ(), "SLUICE_HOME="+m.home)
	if printed, err := terminal.CombinedOutput(); err == nil || !strings.Contains(string(printed), "/dev/tty: No such device") {
		t.Errorf("%v: %s", err, printed)
	}
}
