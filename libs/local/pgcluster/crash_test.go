package pgcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Each crash begins with a user process that has the cluster open and has just committed a row.
func TestRecoveryFromCrashes(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	killServer := func(t *testing.T) { check(t, syscall.Kill(serverPID(t, dir), syscall.SIGKILL)) }

	for i, tc := range []struct {
		name  string
		crash func(t *testing.T, u *userProcess, url string)
	}{
		{"user killed", func(t *testing.T, u *userProcess, _ string) { u.kill(t) }},
		{"both killed", func(t *testing.T, u *userProcess, _ string) {
			u.kill(t)
			killServer(t)
		}},
		{"postmaster killed under a live user", func(t *testing.T, u *userProcess, url string) {
			killServer(t)
			check(t, mustOpen(t, dir).Close())
			wantAnswer(t, url, "SELECT 1", "1") // the survivor has a server again
			u.close(t)
			wantStopped(t, dir)
		}},
		{"postmaster killed before the last Close", func(t *testing.T, u *userProcess, _ string) {
			killServer(t)
			u.close(t)
		}},
		{"user killed while stopping the server", func(t *testing.T, u *userProcess, _ string) {
			u.kill(t)
			check(t, syscall.Kill(serverPID(t, dir), syscall.SIGINT))
		}},
		{"both killed during a busy query", func(t *testing.T, u *userProcess, url string) {
			const busy = "DO $$ BEGIN LOOP END LOOP; END $$"
			client := exec.CommandContext(t.Context(), filepath.Join(must(Find(t.Context())), "psql"), "-Xc", busy, url)
			check(t, client.Start())
			await(t, func() bool {
				return must(query(t.Context(), url, "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'")) == "1"
			})
			killServer(t)
			u.kill(t)
			check(t, client.Process.Kill())
			must(client.Process.Wait())
		}},
		{"both killed and the pid reused", func(t *testing.T, u *userProcess, _ string) {
			pid := serverPID(t, dir)
			u.kill(t)
			killServer(t)
			bystander := startBystander(t, dir)
			for _, name := range []string{pidFile, socketName + ".lock"} {
				path := filepath.Join(dir, dataDir, name)
				text := strings.Replace(string(must(os.ReadFile(path))), fmt.Sprint(pid), fmt.Sprint(bystander), 1)
				check(t, os.WriteFile(path, []byte(text), 0o600))
			}
		}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			u := startUser(t, dir)
			url := u.awaitOpen(t)
			wantAnswer(t, url, fmt.Sprintf("CREATE TABLE before%d AS SELECT 'kept'", i), "")
			tc.crash(t, u, url)

			c := mustOpen(t, dir)
			wantAnswer(t, c.StateURL(), fmt.Sprintf("TABLE before%d", i), "kept")
			check(t, c.Close())
			wantStopped(t, dir)
		})
	}
}

// startBystander starts a process of the server's account, and fails the test if anything ends it.
func startBystander(t *testing.T, dir string) (pid int) {
	t.Helper()
	cmd := exec.Command("cat")
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: must(takeOwnership(filepath.Join(dir, dataDir))).credential()}
	input := must(cmd.StdinPipe())
	check(t, cmd.Start())
	t.Cleanup(func() { check(t, errors.Join(input.Close(), cmd.Wait())) })
	return cmd.Process.Pid
}

func TestRecoveryFromAKilledFirstOpen(t *testing.T) {
	t.Parallel()
	for name, killInitdb := range map[string]bool{"initdb lives on": false, "initdb killed too": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newDir(t)
			u := startUser(t, dir)
			// While initdb bootstraps, the pid file names its child, negated.
			var initdb int
			await(t, func() bool {
				text, _ := os.ReadFile(filepath.Join(dir, draftDir, pidFile))
				child, _ := parsePIDFile(strings.TrimPrefix(string(text), "-"))
				var err error
				initdb, err = syscall.Getpgid(child)
				return child != 0 && err == nil
			})
			u.kill(t)
			if killInitdb {
				check(t, syscall.Kill(-initdb, syscall.SIGKILL))
			}

			c := mustOpen(t, dir)
			wantAnswer(t, c.LocalURL(), "SELECT 1", "1")
			check(t, c.Close())
			wantStopped(t, dir)
		})
	}
}
