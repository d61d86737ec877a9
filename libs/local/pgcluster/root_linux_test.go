package pgcluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can test how the server drops privileges")
	}
	t.Parallel()
}

// withoutMountRight is the test binary as root, less the capability that a default container lacks.
func withoutMountRight() *exec.Cmd {
	return exec.Command("setpriv", "--bounding-set=-sys_admin,-dac_read_search", must(os.Executable()))
}

func wantUnprivileged(t *testing.T, pid int) {
	t.Helper()
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
	if strings.Contains(status, "\nUid:\t0\t") || !strings.Contains(status, "\nCapPrm:\t0000000000000000\n") {
		t.Errorf("the server has privileges:\n%s", status)
	}
}

// Run as root, the other tests cover root only, so this one runs the main ones again as nobody.
func TestAsOrdinaryUser(t *testing.T) {
	needRoot(t)
	const nobody = 65534
	home := must(os.MkdirTemp("/tmp", "pgcluster-"))
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	check(t, os.Chown(home, nobody, nobody))

	binDir, user := must(Find(t.Context())), &account{nobody, nobody}
	var said strings.Builder
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=LifeCycle|Privacy|Awkward|Recovery")
	cmd.Dir = home
	cmd.Env = []string{"PATH=" + binDir + ":/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + home}
	cmd.Stdout = &said
	cmd.Stderr = &said
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user.credential()}
	check(t, user.withInstallation(binDir, cmd.Start))
	if err := cmd.Wait(); err != nil || !strings.Contains(said.String(), "--- PASS: TestLifeCycle") {
		t.Fatalf("%v\n%s", err, &said)
	}
}

func TestRootNeedsNoMountsForAClosedDataFolder(t *testing.T) {
	needRoot(t)
	dir := newDir(t)
	if must(defaultAccount()).barrier(must(Find(t.Context()))) != "" {
		t.Skip("the installed Postgres lies in a closed folder itself")
	}
	u := startUserCommand(t, withoutMountRight(), dir)
	wantAnswer(t, u.awaitOpen(t), "SELECT 1", "1")
	wantUnprivileged(t, serverPID(t, dir))
	u.close(t)

	// A copy made by root belongs to root.
	copied := newDir(t)
	check(t, exec.Command("cp", "-R", dir, copied).Run())
	wantAnswer(t, mustOpen(t, copied).StateURL(), "SELECT 1", "1")
}

func TestRootWithBinariesInAClosedFolder(t *testing.T) {
	needRoot(t)
	closed := must(os.MkdirTemp("/tmp", "pgcluster-"))
	t.Cleanup(func() { check(t, os.RemoveAll(closed)) })
	check(t, os.WriteFile(filepath.Join(closed, "private"), nil, 0o644))

	// Wrappers stand in for a whole installation. They run only if their folder can be reached.
	binDir := filepath.Join(closed, "conda", "bin")
	installed := must(Find(t.Context()))
	check(t, os.MkdirAll(binDir, 0o755))
	for _, program := range []string{"initdb", "postgres"} {
		script := fmt.Sprintf("#!/bin/sh\nexec '%s/%s' \"$@\"\n", installed, program)
		check(t, os.WriteFile(filepath.Join(binDir, program), []byte(script), 0o755))
	}
	server := must(defaultAccount())
	if server.barrier(installed) != "" {
		t.Skip("the installed Postgres lies in a closed folder itself, so every other test covers this")
	}
	if err := server.checkInstallation(binDir); err != nil {
		t.Skipf("this machine allows no private mounts: %v", err)
	}

	t.Run("the server sees them and nothing beside them", func(t *testing.T) {
		dir := newDir(t)
		u := startUser(t, dir, "PATH="+binDir)
		wantAnswer(t, u.awaitOpen(t), "SELECT 1", "1")
		pid := serverPID(t, dir)
		wantUnprivileged(t, pid)
		if seen := must(os.ReadDir(fmt.Sprintf("/proc/%d/root%s", pid, closed))); len(seen) != 1 {
			t.Errorf("the server sees %v", seen)
		}
		if seen := must(os.ReadDir(fmt.Sprintf("/proc/%d/root%s", u.cmd.Process.Pid, closed))); len(seen) != 2 {
			t.Errorf("its user sees %v", seen)
		}
		u.close(t)
		wantStopped(t, dir)
	})
	t.Run("without the right to mount they are passed over", func(t *testing.T) {
		dir := newDir(t)
		check(t, os.MkdirAll(filepath.Join(dir, dataDir), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, passwordsFile), []byte("{}"), 0o600))
		check(t, os.WriteFile(filepath.Join(dir, dataDir, "PG_VERSION"), []byte("99"), 0o600))
		check(t, os.WriteFile(filepath.Join(binDir, "postgres"), []byte("#!/bin/sh\necho '(PostgreSQL) 99'\n"), 0o755))
		u := startUserCommand(t, withoutMountRight(), dir, "PATH="+binDir)
		if said := string(must(io.ReadAll(u.output))); !strings.Contains(said, "may not enter "+closed) {
			t.Errorf("the error does not name the closed folder: %s", said)
		}
	})
}
