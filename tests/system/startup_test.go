package system

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAServerThatCannotBeUsedIsOneMessage(t *testing.T) {
	m := newMachine(t)
	file := m.write("flow", "tasks: {say: {type: echo}}")
	closed := listen()
	silent := listen()
	closed.Close()
	defer silent.Close()
	for address, cause := range map[string]string{closed.Addr().String(): "connection refused", silent.Addr().String(): "it does not answer"} {
		for setting, scheme := range map[string]string{"SLUICE_DATABASE_URL": "postgres", "SLUICE_NATS_URL": "nats"} {
			env := []string{"SLUICE_HOME=" + m.home, setting + "=" + scheme + "://sluice:hunter2@" + address}
			run := startProcess(t, env, "sluice", "run", file)
			code := run.exitCode()
			printed := run.printed()
			if code != 1 || !strings.HasSuffix(printed, " at "+address+" ("+setting+"): "+cause+"\n") || strings.Count(printed, "\n") != 1 {
				t.Errorf("with %s it exited with %d, and printed %q", env[1], code, printed)
			}
		}
	}
}

func TestOutputThatIsLostIsAFailure(t *testing.T) {
	m := newMachine(t)
	file := m.write("flow", "tasks: {say: {type: echo}}")
	full := must(os.OpenFile("/dev/full", os.O_WRONLY, 0))
	defer full.Close()
	for _, args := range [][]string{{"run", file}, {"run", file, "--json"}, {"validate", file}, {"init", t.TempDir()}} {
		var complaint strings.Builder
		command := exec.CommandContext(t.Context(), filepath.Join(binaries, "sluice"), args...)
		command.Env = append(command.Environ(), "SLUICE_HOME="+m.home)
		command.Stdout = full
		command.Stderr = &complaint
		_ = command.Run()
		if code := command.ProcessState.ExitCode(); code != 1 || complaint.String() != "sluice: cannot write to standard output: no space left on device\n" {
			t.Errorf("%v exited with %d, and printed %q", args, code, complaint.String())
		}
	}
}
