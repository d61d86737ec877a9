package pgcluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestLifeCycle(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	first := mustOpen(t, dir)
	second := mustOpen(t, dir)
	pid := serverPID(t, dir)
	wantAnswer(t, first.StateURL(), "CREATE TABLE kept AS SELECT 42", "")

	check(t, first.Close())
	check(t, first.Close()) // must not count as the other user's
	wantAnswer(t, second.StateURL(), "TABLE kept", "42")

	check(t, second.Close())
	wantStopped(t, dir)
	await(t, func() bool { return syscall.Kill(pid, 0) != nil }) // reaped by first, which started it
	wantAnswer(t, mustOpen(t, dir).StateURL(), "TABLE kept", "42")
}

func TestSettingsAndPrivacy(t *testing.T) {
	t.Parallel()
	c := mustOpen(t, newDir(t))

	t.Run("settings", func(t *testing.T) {
		for name, want := range map[string]string{
			"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "jit": "off",
			"server_encoding": "UTF8", "timezone": "UTC", "listen_addresses": "", "is_superuser": "off",
		} {
			wantAnswer(t, c.StateURL(), "SHOW "+name, want)
		}
		wantAnswer(t, c.LocalURL(), "SELECT upper('é')", "É")
		wantAnswer(t, c.AdminURL(), "SELECT count(*) FROM pg_authid WHERE rolpassword LIKE 'SCRAM-SHA-256$%'", "3")
	})
	t.Run("the local role keeps to its database", func(t *testing.T) {
		wantAnswer(t, c.LocalURL(), "CREATE TABLE mine (n int); CREATE SCHEMA more", "")
		for _, database := range []string{"sluice", "postgres", "template1"} {
			_, err := query(t.Context(), strings.Replace(c.LocalURL(), "@/local", "@/"+database, 1), "SELECT 1")
			wantError(t, err, "42501")
		}
		for _, sql := range []string{
			"SET ROLE sluice", "TABLE pg_authid", "SELECT pg_read_file('PG_VERSION')",
			"COPY mine FROM 'PG_VERSION'", "CREATE DATABASE copy TEMPLATE sluice", "CREATE ROLE another",
		} {
			_, err := query(t.Context(), c.LocalURL(), sql)
			wantError(t, err, "42501")
		}
	})
	t.Run("every role needs its own password", func(t *testing.T) {
		for _, role := range []string{stateRole, adminRole} {
			_, err := query(t.Context(), c.url(role, c.passwords.Local), "SELECT 1")
			wantError(t, err, "28P01")
		}
	})
	t.Run("files are private", func(t *testing.T) {
		for _, entry := range must(os.ReadDir(c.dir)) {
			if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
				t.Errorf("%s has mode %v", entry.Name(), mode)
			}
		}
	})
}

func TestAwkwardFolders(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{
		"punctuation": `a b+c&d=%41#?'"$é`,
		"comma":       "a,b",
		"deep":        strings.Repeat("rather deep/", 72),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := must(os.MkdirTemp("/tmp", "")) // short enough that only the awkward part counts
			t.Cleanup(func() { check(t, os.RemoveAll(home)) })
			dir := filepath.Join(home, folder)
			c := mustOpen(t, dir)
			joined := mustOpen(t, dir)
			if c.LocalURL() != joined.LocalURL() {
				t.Errorf("two users have different URLs: %s and %s", c.LocalURL(), joined.LocalURL())
			}
			check(t, joined.Close())

			wantAnswer(t, c.LocalURL(), "SELECT current_user", "local")
			psql := exec.Command(filepath.Join(must(Find(t.Context())), "psql"), "-XAtc", "SELECT current_user", c.LocalURL())
			psql.Env = []string{"PGPORT=1", "PGHOST=/nowhere"}
			if said, err := psql.CombinedOutput(); err != nil || string(said) != "local\n" {
				t.Errorf("psql: %v: %s", err, said)
			}

			check(t, c.Close())
			wantStopped(t, dir)
			if _, err := os.Lstat(c.socketDir); c.socketDir != c.path(dataDir) && err == nil {
				t.Errorf("the link %s is still there", c.socketDir)
			}
			if mode := must(os.Stat(home)).Mode().Perm(); mode != 0o700 {
				t.Errorf("the folder above now has mode %v", mode)
			}
		})
	}
}

func TestSocketLinkTakenByAnotherIsReplaced(t *testing.T) {
	t.Parallel()
	c := &Cluster{dir: filepath.Join(t.TempDir(), "a,b")}
	check(t, os.Mkdir(c.dir, 0o700))
	taken := must(c.ensureSocketDir())
	check(t, os.Remove(taken))
	check(t, os.Symlink(t.TempDir(), taken))
	defer func() { check(t, os.Remove(taken)) }()

	c.socketDir = must(c.ensureSocketDir())
	if target := must(os.Readlink(c.socketDir)); target != c.path(dataDir) {
		t.Errorf("the socket's folder leads to %s", target)
	}
	check(t, c.unlinkSocketDir())
}

func TestProcessesOpenANewFolderAtOnce(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	var users []*userProcess
	for range 6 {
		users = append(users, startUser(t, dir))
	}
	for _, u := range users {
		wantAnswer(t, u.awaitOpen(t), "SELECT 1", "1")
	}
	for _, u := range users {
		check(t, u.input.Close()) // so that they all close at once
	}
	for _, u := range users {
		check(t, u.cmd.Wait())
	}
	wantStopped(t, dir)
}

// Users come and go at random, so that Opens meet last Closes. None may lose the server.
func TestOpensRaceWithCloses(t *testing.T) {
	t.Parallel()
	const users, visits = 3, 8
	dir := newDir(t)
	c := mustOpen(t, dir)
	wantAnswer(t, c.StateURL(), "CREATE TABLE visit ()", "")
	check(t, c.Close())

	var group errgroup.Group
	for seed := range uint64(users) {
		group.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 0))
			for range visits {
				time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond) // varies the order; waits for nothing
				c, err := Open(t.Context(), dir)
				if err != nil {
					return err
				}
				_, err = query(t.Context(), c.StateURL(), "INSERT INTO visit DEFAULT VALUES")
				if err := errors.Join(err, c.Close()); err != nil {
					return err
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	wantStopped(t, dir)
	wantAnswer(t, mustOpen(t, dir).StateURL(), "SELECT count(*) FROM visit", fmt.Sprint(users*visits))
}

func TestCtrlCSparesTheServer(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	u := startUser(t, dir)
	url := u.awaitOpen(t)
	pid := serverPID(t, dir)
	if group := must(syscall.Getpgid(pid)); group != pid {
		t.Errorf("the server %d is in process group %d", pid, group)
	}
	check(t, syscall.Kill(-u.cmd.Process.Pid, syscall.SIGINT))
	wantAnswer(t, url, "SELECT 1", "1")
	u.close(t)
	wantStopped(t, dir)
}

func TestCancelledOpenLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := Open(ctx, dir)
		result <- err
	}()
	awaitFile(t, dir, draftDir, "global", "pg_control")
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Fatalf("Open returned %v", err)
	}
	if must((&Cluster{dir: dir}).hasProcesses()) {
		t.Error("initdb is still running")
	}
	wantAnswer(t, mustOpen(t, dir).StateURL(), "SELECT 1", "1")
}

func TestCloseAfterTheFolderIsDeleted(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	c := mustOpen(t, dir)
	pid := serverPID(t, dir)
	check(t, os.RemoveAll(dir))
	check(t, c.Close())
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the postmaster outlived Close: %v", err)
	}
}

func TestDamageIsExplained(t *testing.T) {
	t.Parallel()
	dir := newDir(t)
	check(t, mustOpen(t, dir).Close())
	for _, tc := range []struct{ file, text, want string }{
		{"data/PG_VERSION", "99\n", "apt install postgresql-99"},
		{"data/postgresql.conf", "shared_bufers = 1GB\n", `unrecognized configuration parameter "shared_bufers"`},
		{passwordsFile, "", "read passwords.json"},
		{passwordsFile, `{"sluice": "wrong"}`, "password authentication failed"},
	} {
		path := filepath.Join(dir, tc.file)
		original := must(os.ReadFile(path))
		check(t, os.WriteFile(path, []byte(tc.text), 0o600))
		_, err := Open(t.Context(), dir)
		wantError(t, err, tc.want)
		wantStopped(t, dir)
		check(t, os.WriteFile(path, original, 0o600))
	}
}

func BenchmarkFirstOpen(b *testing.B) {
	for b.Loop() {
		check(b, mustOpen(b, newDir(b)).Close())
	}
}

func BenchmarkOpenAndClose(b *testing.B) {
	dir := newDir(b)
	check(b, mustOpen(b, dir).Close())
	for b.Loop() {
		check(b, mustOpen(b, dir).Close())
	}
}

func BenchmarkJoinAndLeave(b *testing.B) {
	dir := newDir(b)
	mustOpen(b, dir)
	for b.Loop() {
		check(b, mustOpen(b, dir).Close())
	}
}
